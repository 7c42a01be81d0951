"""Prints a kernel with as many guarded copies as the argument says."""

import sys

COPY = """
  %k{i} = arith.constant {i} : index
  %p{i} = arith.cmpi sgt, %n, %k{i} : index
  scf.if %p{i} {{
    nvgpu.device_async_copy %in[%t], %a[%t], 1 : memref<64xf32> to !tile
  }}
  %g{i} = "nvgpu.device_async_create_group"() : () -> !nvgpu.device.async.token"""

last = int(sys.argv[1]) - 1
copies = "".join(COPY.format(i=i) for i in range(last + 1))
print(f"""
!tile = memref<64xf32, 3>
func.func @kernel(%in: memref<64xf32>, %n: index) attributes {{gpu.kernel}} {{
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile{copies}
  nvgpu.device_async_wait %g{last} {{numGroups = 1 : i32}}
  scf.if %p{last} {{
    nvgpu.device_async_wait %g{last}
  }}
  %v = memref.load %a[%t] : !tile
  memref.store %v, %b[%t] : !tile
  return
}}""")

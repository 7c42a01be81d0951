// Two tiles that are filled up to a run-time bound take turns in one place.
// test/Faults/test_edge_tiles.py has the other spellings, and the near misses.

// RUN: smem-opt %s --smem-pipeline | FileCheck %s
// RUN: smem-opt %s %{plan} | sed 's/smem.offset = [0-9]*/smem.offset = 0/' \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG --implicit-check-not=error:

!t = memref<64xf32, 3>
#rest = affine_map<(k)[size] -> (64, size - k)>

// CHECK-LABEL: @in_turns({{.*}}arena_size = 256
func.func @in_turns(%in: memref<?xf32>, %size: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  scf.for %k = %c0 to %size step %c64 {
    %n = affine.min #rest(%k)[%size]
    %i = arith.addi %k, %t : index
    %inside = arith.cmpi ult, %i, %size : index
    scf.if %inside {
      %copy = nvgpu.device_async_copy %in[%i], %a[%t], 1 : memref<?xf32> to !t
    }
    %group = nvgpu.device_async_create_group
    nvgpu.device_async_wait %group
    gpu.barrier
    %first = memref.load %a[%c0] : !t
    scf.for %j = %t to %n step %c64 {
      memref.store %first, %b[%j] : !t
    }
    gpu.barrier
    scf.for %j = %c0 to %n step %c1 {
      %v = memref.load %b[%j] : !t
    }
  }
  return
}

// This loop may go past %size. An iteration then writes nothing, and reads what
// an earlier one wrote.
// CHECK-LABEL: @may_write_nothing({{.*}}arena_size = 512
func.func @may_write_nothing(%x: f32, %size: index, %end: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  scf.for %k = %c0 to %end step %c64 {
    %n = affine.min #rest(%k)[%size]
    %inside = arith.cmpi slt, %t, %n : index
    scf.if %inside {
      memref.store %x, %a[%t] : !t
    }
    gpu.barrier
    // WRONG: error: 'memref.load' reads bytes {{.*}}, which another buffer may have overwritten
    %first = memref.load %a[%c0] : !t
    gpu.barrier
    memref.store %first, %b[%t] : !t
  }
  return
}

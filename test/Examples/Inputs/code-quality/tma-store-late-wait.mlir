// The store of one iteration is waited for after the next has made its tile.

!row = memref<128xf32>
!box = memref<64x64xf16, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !box, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>

module attributes {gpu.container_module} {
  func.func @main(%data: !row, %matrix: memref<512x64xf16>, %n: index) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %any = memref.cast %matrix : memref<512x64xf16> to memref<*xf16>
    %map = nvgpu.tma.create.descriptor %any box[%c64, %c64] : memref<*xf16> -> !map
    %address = builtin.unrealized_conversion_cast %map : !map to !llvm.ptr
    gpu.launch_func @kernels::@kernel blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1) args(%data : !row, %address : !llvm.ptr, %n : index)
    return
  }
  gpu.module @kernels {
    gpu.func @kernel(%data: !row, %address: !llvm.ptr, %n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c32 = arith.constant 32 : index
      %c64 = arith.constant 64 : index
      %t = gpu.thread_id x
      %x = memref.load %data[%t] : !row
      %leader = arith.cmpi eq, %t, %c0 : index
      %map = builtin.unrealized_conversion_cast %address : !llvm.ptr to !map
      %line = arith.divui %t, %c2 : index
      %side = arith.remui %t, %c2 : index
      %column = arith.muli %side, %c32 : index
      %half = arith.truncf %x : f32 to f16
      %halves = vector.broadcast %half : f16 to vector<32xf16>
      scf.for %i = %c0 to %n step %c1 {
        %staging = memref.alloc() : !box
        %at = arith.muli %i, %c64 : index
        scf.if %leader {
          nvvm.cp.async.bulk.wait_group 0 {read}
        }
        gpu.barrier
        vector.store %halves, %staging[%line, %column] : !box, vector<32xf16>
        nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
        gpu.barrier
        scf.if %leader {
          nvgpu.tma.async.store %staging to %map[%c0, %at] : !box -> !map
          nvvm.cp.async.bulk.commit.group
        }
      }
      scf.if %leader {
        nvvm.cp.async.bulk.wait_group 0 {read}
      }
      gpu.barrier
      gpu.return
    }
  }
}

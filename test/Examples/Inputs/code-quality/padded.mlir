// Two tiles are padded against bank conflicts, and reached through views.

!padded = memref<8x17xf32, #gpu.address_space<workgroup>>
!tile = memref<8x16xf32, strided<[17, 1]>, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @padded(%in: memref<4x128xf32>, %io: memref<128xf32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c8 = arith.constant 8 : index
      %c16 = arith.constant 16 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %m = arith.subi %c127, %t : index
      %x = memref.load %io[%t] : memref<128xf32>
      %r = arith.divui %t, %c16 : index
      %col = arith.remui %t, %c16 : index
      %r2 = arith.remui %t, %c8 : index
      %col2 = arith.divui %t, %c8 : index
      %pa = memref.alloc() : !padded
      %a = memref.subview %pa[0, 0] [8, 16] [1, 1] : !padded to !tile
      %pb = memref.alloc() : !padded
      %b = memref.subview %pb[0, 0] [8, 16] [1, 1] : !padded to !tile
      %total = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %x) -> f32 {
        %v = memref.load %in[%k, %t] : memref<4x128xf32>
        memref.store %v, %a[%r, %col] : !tile
        gpu.barrier
        %y = memref.load %a[%r2, %col2] : !tile
        memref.store %y, %b[%r, %col] : !tile
        gpu.barrier
        %z = memref.load %b[%r2, %col2] : !tile
        %new = arith.addf %acc, %z : f32
        scf.yield %new : f32
      }
      memref.store %total, %io[%t] : memref<128xf32>
      gpu.return
    }
  }
}

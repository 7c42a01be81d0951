// One row of a pair is dead before a third row is written.

!row = memref<128xf32, #gpu.address_space<workgroup>>
!pair = memref<2x128xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @parts(%io: memref<128xf32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %m = arith.subi %c127, %t : index
      %x = memref.load %io[%t] : memref<128xf32>
      %pair = memref.alloc() : !pair
      memref.store %x, %pair[%c0, %t] : !pair
      %square = arith.mulf %x, %x : f32
      memref.store %square, %pair[%c1, %t] : !pair
      gpu.barrier
      %y = memref.load %pair[%c0, %m] : !pair
      %late = memref.alloc() : !row
      memref.store %y, %late[%t] : !row
      gpu.barrier
      %z = memref.load %late[%m] : !row
      %w = memref.load %pair[%c1, %m] : !pair
      %sum = arith.addf %z, %w : f32
      memref.store %sum, %io[%t] : memref<128xf32>
      gpu.return
    }
  }
}

// The buffers have elements of 4 bits.

!tile = memref<128x1024xf4E2M1FN, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @sub_byte(%io: memref<128x1024xf4E2M1FN>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %m = arith.subi %c127, %t : index
      %tile = memref.alloc() : !tile
      %x = vector.load %io[%t, %c0] : memref<128x1024xf4E2M1FN>, vector<1024xf4E2M1FN>
      vector.store %x, %tile[%t, %c0] : !tile, vector<1024xf4E2M1FN>
      gpu.barrier
      %y = vector.load %tile[%m, %c0] : !tile, vector<1024xf4E2M1FN>
      vector.store %y, %io[%t, %c0] : memref<128x1024xf4E2M1FN>, vector<1024xf4E2M1FN>
      gpu.return
    }
  }
}

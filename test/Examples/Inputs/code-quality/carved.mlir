// Two rows are views of the dynamic shared memory.

!row = memref<128xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @carved(%io: memref<128xf32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c127 = arith.constant 127 : index
      %c512 = arith.constant 512 : index
      %t = gpu.thread_id x
      %m = arith.subi %c127, %t : index
      %x = memref.load %io[%t] : memref<128xf32>
      %pool = gpu.dynamic_shared_memory : !pool
      %a = memref.view %pool[%c0][] : !pool to !row
      %b = memref.view %pool[%c512][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %y = memref.load %a[%m] : !row
      memref.store %y, %b[%t] : !row
      gpu.barrier
      %z = memref.load %b[%m] : !row
      memref.store %z, %io[%t] : memref<128xf32>
      gpu.return
    }
  }
}

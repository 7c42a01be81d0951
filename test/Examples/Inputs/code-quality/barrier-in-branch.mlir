// Two rows are used in a branch that holds barriers.

!row = memref<128xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @barrier_in_branch(%io: memref<128xf32>, %pending: memref<1xi32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %m = arith.subi %c127, %t : index
      %x = memref.load %io[%t] : memref<128xf32>
      %zero = arith.constant 0 : i32
      %left = memref.load %pending[%c0] : memref<1xi32>
      %any = arith.cmpi ne, %left, %zero : i32
      scf.if %any {
        %a = memref.alloc() : !row
        memref.store %x, %a[%t] : !row
        gpu.barrier
        %y = memref.load %a[%m] : !row
        gpu.barrier
        %b = memref.alloc() : !row
        memref.store %y, %b[%t] : !row
        gpu.barrier
        %z = memref.load %b[%m] : !row
        memref.store %z, %io[%t] : memref<128xf32>
        memref.store %zero, %pending[%c0] : memref<1xi32>
      }
      gpu.return
    }
  }
}

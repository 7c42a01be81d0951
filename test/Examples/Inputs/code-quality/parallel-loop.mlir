// Loops over threads, not yet distributed, fill two rows.

!row = memref<128xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @parallel_loop(%in: memref<4x128xf32>, %out: memref<4x128xf32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c127 = arith.constant 127 : index
      %a = memref.alloc() : !row
      %b = memref.alloc() : !row
      scf.for %k = %c0 to %c4 step %c1 {
        scf.forall (%t) in (128) {
          %v = memref.load %in[%k, %t] : memref<4x128xf32>
          memref.store %v, %a[%t] : !row
        } {mapping = [#gpu.thread<x>]}
        gpu.barrier
        scf.forall (%t) in (128) {
          %m = arith.subi %c127, %t : index
          %v = memref.load %a[%m] : !row
          memref.store %v, %out[%k, %t] : memref<4x128xf32>
        } {mapping = [#gpu.thread<x>]}
        gpu.barrier
        scf.forall (%t) in (128) {
          %v = memref.load %out[%k, %t] : memref<4x128xf32>
          memref.store %v, %b[%t] : !row
        } {mapping = [#gpu.thread<x>]}
        gpu.barrier
        scf.forall (%t) in (128) {
          %m = arith.subi %c127, %t : index
          %v = memref.load %b[%m] : !row
          memref.store %v, %out[%k, %t] : memref<4x128xf32>
        } {mapping = [#gpu.thread<x>]}
        gpu.barrier
      }
      gpu.return
    }
  }
}

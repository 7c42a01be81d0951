// All threads take their trip count from a reduction.
// Stock MLIR lowers this for NVIDIA only.

!tile = memref<128xf32, #gpu.address_space<workgroup>>
!row = memref<128xf32>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @kernel(%data: !row, %lengths: memref<128xi32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %u = arith.subi %c127, %t : index
      %x = memref.load %data[%t] : !row
      %mine = memref.load %lengths[%t] : memref<128xi32>
      %length = gpu.all_reduce maxui %mine uniform {} : (i32) -> i32
      %n = arith.index_cast %length : i32 to index
      scf.for %i = %c0 to %n step %c1 {
        %a = memref.alloc() : !tile
        memref.store %x, %a[%t] : !tile
        gpu.barrier
        %from_a = memref.load %a[%u] : !tile
        %old_from_a = memref.atomic_rmw addf %from_a, %data[%t] : (f32, !row) -> f32
      }
      gpu.return
    }
  }
}

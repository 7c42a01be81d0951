// Each block reads its trip count through a function.

!tile = memref<128xf32, #gpu.address_space<workgroup>>
!row = memref<128xf32>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @length_of_block(%lengths: memref<4xi32>) -> i32 {
      %block = gpu.block_id x
      %length = memref.load %lengths[%block] : memref<4xi32>
      return %length : i32
    }
    gpu.func @kernel(%data: !row, %lengths: memref<4xi32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %u = arith.subi %c127, %t : index
      %x = memref.load %data[%t] : !row
      %length = func.call @length_of_block(%lengths) : (memref<4xi32>) -> i32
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

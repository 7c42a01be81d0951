// The arena has 66048 bytes and the launch 166400, which is just sm_90's limit.
// But 512 bytes of padding lie between them.

!tile = memref<128xf32, #gpu.address_space<workgroup>>
!row = memref<128xf32>
!big = memref<16512xf32, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  func.func @main(%data: !row) {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %size = arith.constant 166400 : i32
    gpu.launch_func @kernels::@kernel blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1) dynamic_shared_memory_size %size args(%data : !row)
    return
  }
  gpu.module @kernels {
    gpu.func @kernel(%data: !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %u = arith.subi %c127, %t : index
      %x = memref.load %data[%t] : !row
      %big = memref.alloc() : !big
      %bytes = gpu.dynamic_shared_memory : !bytes
      // Its address is taken, so it keeps its author's layout.
      %address = memref.extract_aligned_pointer_as_index %bytes : !bytes -> index
      %view = memref.view %bytes[%c0][] : !bytes to !tile
      %own = memref.assume_alignment %view, 1024 : !tile
      memref.store %x, %own[%t] : !tile
      memref.store %x, %big[%t] : !big
      gpu.barrier
      %from_big = memref.load %big[%u] : !big
      %old_from_big = memref.atomic_rmw addf %from_big, %data[%t] : (f32, !row) -> f32
      %y = memref.load %own[%u] : !tile
      %old_y = memref.atomic_rmw addf %y, %data[%t] : (f32, !row) -> f32
      gpu.return
    }
  }
}

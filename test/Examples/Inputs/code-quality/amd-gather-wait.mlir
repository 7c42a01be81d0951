// Nothing waits for the gather, which its author expects the barrier to end.

!tile = memref<128xf32, #gpu.address_space<workgroup>>
!row = memref<128xf32>
!source = memref<65536xf32, #gpu.address_space<global>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @kernel(%data: !row, %source: !source, %n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c64 = arith.constant 64 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %u = arith.subi %c127, %t : index
      %wave = arith.divui %t, %c64 : index
      %base = arith.muli %wave, %c64 : index
      scf.for %i = %c0 to %n step %c1 {
        %a = memref.alloc() : !tile
        amdgpu.gather_to_lds %source[%t], %a[%base] : f32, !source, !tile
        gpu.barrier
        %value = memref.load %a[%u] : !tile
        %old_value = memref.atomic_rmw addf %value, %data[%t] : (f32, !row) -> f32
        gpu.barrier
      }
      gpu.return
    }
  }
}

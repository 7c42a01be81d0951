// A gather is ended by an s_waitcnt of 0.

!row = memref<64xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @rocdl_sync(%in: memref<4x64xf32>, %out: memref<64xf32>) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c63 = arith.constant 63 : index
      %t = gpu.thread_id x
      %m = arith.subi %c63, %t : index
      %a = memref.alloc() : !row
      amdgpu.gather_to_lds %in[%c0, %t], %a[%c0] : f32, memref<4x64xf32>, !row
      rocdl.s.waitcnt 0
      amdgpu.lds_barrier
      %y = memref.load %a[%m] : !row
      %b = memref.alloc() : !row
      memref.store %y, %b[%t] : !row
      gpu.barrier
      %z = memref.load %b[%m] : !row
      memref.store %z, %out[%t] : memref<64xf32>
      gpu.return
    }
  }
}

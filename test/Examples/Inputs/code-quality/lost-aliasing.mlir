// A row is prefetched while the other is read. Unless LLVM can tell them apart, it
// turns each vmcnt(1) into vmcnt(0).

!row = memref<64xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" @even : !row
    memref.global "private" @odd : !row
    gpu.func @lost_aliasing(%in: memref<?x64xf32, #gpu.address_space<global>>, %out: memref<64xf32, #gpu.address_space<global>>, %n: index) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %t = gpu.thread_id x
      %zero = arith.constant 0.0 : f32
      %even = memref.get_global @even : !row
      %odd = memref.get_global @odd : !row
      amdgpu.gather_to_lds %in[%c0, %t], %even[%c0] : f32, memref<?x64xf32, #gpu.address_space<global>>, !row
      %total = scf.for %k = %c0 to %n step %c2 iter_args(%acc = %zero) -> f32 {
        %k1 = arith.addi %k, %c1 : index
        %k2 = arith.addi %k, %c2 : index
        amdgpu.gather_to_lds %in[%k1, %t], %odd[%c0] : f32, memref<?x64xf32, #gpu.address_space<global>>, !row
        amdgpu.memory_counter_wait load(1)
        %a = memref.load %even[%t] : !row
        %half = arith.addf %acc, %a : f32
        amdgpu.memory_counter_wait ds(0)
        amdgpu.gather_to_lds %in[%k2, %t], %even[%c0] : f32, memref<?x64xf32, #gpu.address_space<global>>, !row
        amdgpu.memory_counter_wait load(1)
        %b = memref.load %odd[%t] : !row
        %new = arith.addf %half, %b : f32
        amdgpu.memory_counter_wait ds(0)
        scf.yield %new : f32
      }
      amdgpu.memory_counter_wait load(0)
      memref.store %total, %out[%t] : memref<64xf32, #gpu.address_space<global>>
      gpu.return
    }
  }
}

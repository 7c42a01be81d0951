// A work queue and a kernel with an mbarrier are in one module.

!tile = memref<128xf32, #gpu.address_space<workgroup>>
!row = memref<128xf32>
!slot = memref<i32, #gpu.address_space<workgroup>>
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @other() kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %even = arith.constant false
      %m = nvgpu.mbarrier.create -> !mbarrier
      nvgpu.mbarrier.init %m[%c0], %c1 : !mbarrier
      %token = nvgpu.mbarrier.arrive %m[%c0] : !mbarrier -> !nvgpu.mbarrier.token
      nvgpu.mbarrier.try_wait.parity %m[%c0], %even, %c1 : !mbarrier
      gpu.return
    }
    gpu.func @kernel(%data: !row, %queue: memref<i32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %u = arith.subi %c127, %t : index
      %x = memref.load %data[%t] : !row
      %leader = arith.cmpi eq, %t, %c0 : index
      %one = arith.constant 1 : i32
      %jobs = arith.constant 20 : i32
      %slot = memref.alloc() : !slot
      scf.while : () -> () {
        gpu.barrier
        scf.if %leader {
          %ticket = memref.atomic_rmw addi %one, %queue[] : (i32, memref<i32>) -> i32
          memref.store %ticket, %slot[] : !slot
        }
        gpu.barrier
        %job = memref.load %slot[] : !slot
        %more = arith.cmpi ult, %job, %jobs : i32
        scf.condition(%more)
      } do {
        %a = memref.alloc() : !tile
        %b = memref.alloc() : !tile
        memref.store %x, %a[%t] : !tile
        gpu.barrier
        %from_a = memref.load %a[%u] : !tile
        %old_from_a = memref.atomic_rmw addf %from_a, %data[%t] : (f32, !row) -> f32
        memref.store %x, %b[%t] : !tile
        gpu.barrier
        %from_b = memref.load %b[%u] : !tile
        %old_from_b = memref.atomic_rmw addf %from_b, %data[%t] : (f32, !row) -> f32
        scf.yield
      }
      gpu.return
    }
  }
}

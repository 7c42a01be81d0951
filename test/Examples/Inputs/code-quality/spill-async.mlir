// Two rings of cp.async need a dynamic arena.

!in = memref<128x256xf32>
!ring = memref<2x128x64xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @matmul(%a: !in, %b: !in, %c: memref<256xf32>) kernel
        attributes {known_block_size = array<i32: 256, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      %c128 = arith.constant 128 : index
      %c256 = arith.constant 256 : index
      %depth = arith.constant 64 : index
      %pieces = arith.constant 2048 : index
      %zero = arith.constant 0.0 : f32
      %t = gpu.thread_id x
      %m = arith.divui %t, %c2 : index
      %n = arith.remui %t, %c128 : index
      %ring_a = memref.alloc() : !ring
      %ring_b = memref.alloc() : !ring
      scf.for %i = %t to %pieces step %c256 {
        %row, %quad = affine.delinearize_index %i into (128, 16) : index, index
        %col = arith.muli %quad, %c4 : index
        %k = arith.addi %c0, %col : index
        %0 = nvgpu.device_async_copy %a[%row, %k], %ring_a[%c0, %row, %col], 4 : !in to !ring
        %1 = nvgpu.device_async_copy %b[%row, %k], %ring_b[%c0, %row, %col], 4 : !in to !ring
      }
      %first = nvgpu.device_async_create_group {}
      gpu.barrier
      %total = scf.for %step = %c0 to %c4 step %c1 iter_args(%acc = %zero) -> (f32) {
        %slot = arith.remui %step, %c2 : index
        %next_slot = arith.subi %c1, %slot : index
        %next_k = affine.apply affine_map<(s) -> (((s + 1) mod 4) * 64)>(%step)
        scf.for %i = %t to %pieces step %c256 {
          %row, %quad = affine.delinearize_index %i into (128, 16) : index, index
          %col = arith.muli %quad, %c4 : index
          %k = arith.addi %next_k, %col : index
          %0 = nvgpu.device_async_copy %a[%row, %k], %ring_a[%next_slot, %row, %col], 4 : !in to !ring
          %1 = nvgpu.device_async_copy %b[%row, %k], %ring_b[%next_slot, %row, %col], 4 : !in to !ring
        }
        %next = nvgpu.device_async_create_group {}
        nvgpu.device_async_wait %next {numGroups = 1 : i32}
        gpu.barrier
        %sum = scf.for %k = %c0 to %depth step %c1 iter_args(%part = %acc) -> (f32) {
          %x = memref.load %ring_a[%slot, %m, %k] : !ring
          %y = memref.load %ring_b[%slot, %n, %k] : !ring
          %new = math.fma %x, %y, %part : f32
          scf.yield %new : f32
        }
        gpu.barrier
        scf.yield %sum : f32
      }
      nvgpu.device_async_wait %first
      memref.store %total, %c[%t] : memref<256xf32>
      gpu.return
    }
  }
}

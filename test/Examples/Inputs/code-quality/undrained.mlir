// The last trip of a pipeline starts a copy that nobody waits for.

!row = memref<128xf32, #gpu.address_space<workgroup>>
!ring = memref<2x128xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @undrained(%in: memref<8x128xf32>, %io: memref<128xf32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c7 = arith.constant 7 : index
      %c8 = arith.constant 8 : index
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %m = arith.subi %c127, %t : index
      %x = memref.load %io[%t] : memref<128xf32>
      %ring = memref.alloc() : !ring
      %first = nvgpu.device_async_copy %in[%c0, %t], %ring[%c0, %t], 1 : memref<8x128xf32> to !ring
      %start = nvgpu.device_async_create_group %first
      %total, %last = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %x, %group = %start)
          -> (f32, !nvgpu.device.async.token) {
        %next = arith.addi %k, %c1 : index
        %more = arith.cmpi ult, %next, %c8 : index
        %count = arith.select %more, %c1, %c0 : index
        %from = arith.minui %next, %c7 : index
        %now = arith.remui %k, %c2 : index
        %then = arith.remui %next, %c2 : index
        %copy = nvgpu.device_async_copy %in[%from, %t], %ring[%then, %t], 1, %count
            : memref<8x128xf32> to !ring
        %closed = nvgpu.device_async_create_group %copy
        nvgpu.device_async_wait %group {numGroups = 1 : i32}
        gpu.barrier
        %v = memref.load %ring[%now, %m] : !ring
        %new = arith.addf %acc, %v : f32
        gpu.barrier
        scf.yield %new, %closed : f32, !nvgpu.device.async.token
      }
      %result = memref.alloc() : !row
      memref.store %total, %result[%t] : !row
      gpu.barrier
      %y = memref.load %result[%m] : !row
      memref.store %y, %io[%t] : memref<128xf32>
      gpu.return
    }
  }
}

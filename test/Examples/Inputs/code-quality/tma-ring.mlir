// TMA fills a ring, beside its mbarriers and the tile of the result.

!ring = memref<2x8x32xf32, #gpu.address_space<workgroup>>
!slot = memref<8x32xf32, strided<[32, 1], offset: ?>, #gpu.address_space<workgroup>>
!tile = memref<8x32xf32, #gpu.address_space<workgroup>>
!full = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none,
                                   l2promo = none, oob = zero, interleave = none>

func.func @tma_ring(%in: memref<64x32xf32>, %out: memref<32xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %c1024 = arith.constant 1024 : index
  %any = memref.cast %in : memref<64x32xf32> to memref<*xf32>
  %map = nvgpu.tma.create.descriptor %any box[%c8, %c32] : memref<*xf32> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0.0 : f32
    %leader = arith.cmpi eq, %t, %c0 : index
    %ring = memref.alloc() : !ring
    %full = nvgpu.mbarrier.create -> !full
    scf.if %leader {
      nvgpu.mbarrier.init %full[%c0], %c1 : !full
      nvgpu.mbarrier.init %full[%c1], %c1 : !full
    }
    gpu.barrier
    scf.if %leader {
      %row0 = arith.muli %c0, %c8 : index
      %at0 = arith.remui %c0, %c2 : index
      %slot0 = memref.subview %ring[%at0, 0, 0] [1, 8, 32] [1, 1, 1] : !ring to !slot
      nvgpu.mbarrier.arrive.expect_tx %full[%at0], %c1024 : !full
      nvgpu.tma.async.load %map[%c0, %row0], %full[%at0] to %slot0 : !map, !full -> !slot
    }
    %total = scf.for %k = %c0 to %c8 step %c1 iter_args(%acc = %zero) -> f32 {
      %next = arith.addi %k, %c1 : index
      %more = arith.cmpi ult, %next, %c8 : index
      %loads = arith.andi %leader, %more : i1
      scf.if %loads {
        %row1 = arith.muli %next, %c8 : index
        %at1 = arith.remui %next, %c2 : index
        %slot1 = memref.subview %ring[%at1, 0, 0] [1, 8, 32] [1, 1, 1] : !ring to !slot
        nvgpu.mbarrier.arrive.expect_tx %full[%at1], %c1024 : !full
        nvgpu.tma.async.load %map[%c0, %row1], %full[%at1] to %slot1 : !map, !full -> !slot
      }
      %now = arith.remui %k, %c2 : index
      %round = arith.divui %k, %c2 : index
      %parity = arith.index_cast %round : index to i1
      nvgpu.mbarrier.try_wait.parity %full[%now], %parity, %c1024 : !full
      %v = memref.load %ring[%now, %c1, %t] : !ring
      %new = arith.addf %acc, %v : f32
      gpu.barrier
      scf.yield %new : f32
    }
    memref.dealloc %ring : !ring
    %result = memref.alloc() : !tile
    memref.store %total, %result[%c0, %t] : !tile
    gpu.barrier
    %m = arith.subi %c31, %t : index
    %y = memref.load %result[%c0, %m] : !tile
    memref.store %y, %out[%t] : memref<32xf32>
    gpu.terminator
  }
  return
}

// Only the mbarrier is planned. TMA writes a swizzled tile at the start of the
// dynamic memory, which must therefore be a multiple of 1024.

!pool = memref<?xi8, #gpu.address_space<workgroup>>
!tile = memref<64x64xf16, #gpu.address_space<workgroup>>
!ready = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b,
                                   l2promo = none, oob = zero, interleave = none>

func.func @dynamic_tma(%in: memref<64x64xf16>, %out: memref<64xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c8192 = arith.constant 8192 : index
  %bytes = arith.constant 8192 : i32
  %any = memref.cast %in : memref<64x64xf16> to memref<*xf16>
  %map = nvgpu.tma.create.descriptor %any box[%c64, %c64] : memref<*xf16> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %bytes {
    %t = gpu.thread_id x
    %leader = arith.cmpi eq, %t, %c0 : index
    %false = arith.constant false
    %ready = nvgpu.mbarrier.create -> !ready
    %pool = gpu.dynamic_shared_memory : !pool
    // Its address is taken, so it keeps its author's layout.
    %address = memref.extract_aligned_pointer_as_index %pool : !pool -> index
    %tile = memref.view %pool[%c0][] : !pool to !tile
    scf.if %leader {
      nvgpu.mbarrier.init %ready[%c0], %c1 : !ready
    }
    gpu.barrier
    scf.if %leader {
      nvgpu.mbarrier.arrive.expect_tx %ready[%c0], %c8192 : !ready
      nvgpu.tma.async.load %map[%c0, %c0], %ready[%c0] to %tile : !map, !ready -> !tile
    }
    nvgpu.mbarrier.try_wait.parity %ready[%c0], %false, %c8192 : !ready
    %x = memref.load %tile[%t, %t] : !tile
    memref.store %x, %out[%t] : memref<64xf16>
    gpu.terminator
  }
  return
}

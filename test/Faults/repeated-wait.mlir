// The leader waits for a tile and starts the next load on the same mbarrier.
// All threads then wait for the old phase, which does not end that load. So
// %result may not take the bytes of %ring.

// RUN: smem-opt %s %{plan} -o %t
// RUN: FileCheck %s < %t
// RUN: sed '/smem.size = 256/s/smem.offset = [0-9]*/smem.offset = 0/' %t \
// RUN:   | not smem-opt --smem-verify 2>&1 | FileCheck %s --check-prefix=WRONG
// CHECK: arena_size = 512
// WRONG: error: {{.*}}may be in flight

!ring = memref<2x32xf32, 3>
!tile = memref<32xf32, 3>
!slot = memref<32xf32, strided<[1], offset: ?>, 3>
!full = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>

func.func @kernel(%map: !map, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 32, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %t = gpu.thread_id x
  %leader = arith.cmpi eq, %t, %c0 : index
  %ring = memref.alloc() : !ring
  %result = memref.alloc() : !ring
  %full = nvgpu.mbarrier.create -> !full
  scf.for %k = %c0 to %c4 step %c1 {
    %id = arith.remui %k, %c2 : index
    %round = arith.divui %k, %c2 : index
    %parity = arith.index_cast %round : index to i1
    scf.if %leader {
      nvgpu.mbarrier.try_wait.parity %full[%id], %parity, %c4 : !full
      %slot = memref.subview %ring[%id, 0] [1, 32] [1, 1] : !ring to !slot
      nvgpu.tma.async.load %map[%k], %full[%id] to %slot : !map, !full -> !slot
    }
    nvgpu.mbarrier.try_wait.parity %full[%id], %parity, %c4 : !full
    gpu.barrier
  }
  memref.store %x, %result[%c0, %t] : !ring
  return
}

// A tensor map of a view reads and writes the argument under it.

// RUN: smem-run %s | FileCheck %s
// RUN: mlir-opt %s --gpu-launch-sink-index-computations --gpu-kernel-outlining | smem-run - | FileCheck %s
// CHECK: clean

// RUN: not smem-run %s --arg=1=8 2>&1 | FileCheck %s --check-prefix=MAP
// MAP: error: argument 1 is a tensor map of memory that another argument has

!box = memref<4xi32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !box, swizzle = none, l2promo = none, oob = zero, interleave = none>
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
func.func @host(%bytes: memref<256xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %view = memref.view %bytes[%c64][] : memref<256xi8> to memref<8xi32>
  %any = memref.cast %view : memref<8xi32> to memref<*xi32>
  %map = nvgpu.tma.create.descriptor %any box[%c4] : memref<*xi32> -> !map
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%a : !box) {
    %words = memref.view %bytes[%c0][] : memref<256xi8> to memref<64xi32>
    %mark = arith.constant 99 : i32
    memref.store %mark, %words[%c16] : memref<64xi32>
    %full = nvgpu.mbarrier.create -> !mbarrier
    nvgpu.mbarrier.init %full[%c0], %c1 : !mbarrier
    nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c16 : !mbarrier
    nvgpu.tma.async.load %map[%c0], %full[%c0] to %a : !map, !mbarrier -> !box
    %even = arith.constant false
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c64 : !mbarrier
    nvgpu.tma.async.store %a to %map[%c4] : !box -> !map
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    %c20 = arith.constant 20 : index
    %moved = memref.load %words[%c20] : memref<64xi32>
    %moved_ok = arith.cmpi eq, %moved, %mark : i32
    cf.assert %moved_ok, "moved"
    gpu.terminator
  }
  return
}

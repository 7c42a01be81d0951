// Each trip rewrites only half of %a. The other half lives through the loop, so
// %b can overlap only the first.
//
// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s %{plan} | sed -n /gpu.barrier/p | count 5
// CHECK: gpu.func {{.*}}smem.arena_size = 1536 :

!tile = memref<256xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @kernel(%in: memref<256xf32>, %out: memref<256xf32>, %n: index, %flag: i1)
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c255 = arith.constant 255 : index
    %t = gpu.thread_id x
    %j = arith.subi %c255, %t : index
    %v = memref.load %in[%t] : memref<256xf32>
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    memref.store %v, %a[%t] : !tile
    gpu.barrier
    %c128 = arith.constant 128 : index
    %low = arith.cmpi ult, %t, %c128 : index
    scf.for %i = %c0 to %n step %c1 {
      scf.if %low {
        memref.store %v, %a[%t] : !tile
      }
      gpu.barrier
      %r0 = memref.load %a[%j] : !tile
      %s0 = memref.atomic_rmw addf %r0, %out[%t] : (f32, memref<256xf32>) -> f32
      memref.store %v, %b[%t] : !tile
      gpu.barrier
      %r1 = memref.load %b[%j] : !tile
      %s1 = memref.atomic_rmw addf %r1, %out[%t] : (f32, memref<256xf32>) -> f32
    }
    gpu.return
  }
}

// RUN: smem-opt %s --split-input-file --verify-diagnostics %{plan} | FileCheck %s

!h = memref<64x64xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !h, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>

// The small buffer must stay at 0, so the padding after it counts.
// CHECK-LABEL: @small_before_swizzled{{.*}}arena_size = 9216
// CHECK: smem.offset = 1024
func.func @small_before_swizzled(%map: !map, %x: f32, %i: index) attributes {gpu.kernel} {
  %small = memref.alloc() {smem.pinned_offset = 0} : memref<4xf32, 3>
  %tile = memref.alloc() : !h
  nvgpu.tma.async.store %tile to %map[%i, %i] : !h -> !map
  memref.store %x, %small[%i] : memref<4xf32, 3>
  nvgpu.tma.async.store %tile to %map[%i, %i] : !h -> !map
  return
}

// -----

// CHECK-LABEL: @odd_bytes_before_wide{{.*}}arena_size = 16
// CHECK: smem.offset = 8
func.func @odd_bytes_before_wide(%x: i8, %y: f64, %i: index) attributes {gpu.kernel} {
  %odd = smem.alloc() alignment 1 pinned 0 : memref<3xi8, 3>
  %bytes = smem.alloc() alignment 1 : memref<8xi8, 3>
  %wide = memref.view %bytes[%i][] : memref<8xi8, 3> to memref<1xf64, 3>
  memref.store %x, %odd[%i] : memref<3xi8, 3>
  memref.store %y, %wide[%i] : memref<1xf64, 3>
  %0 = memref.load %odd[%i] : memref<3xi8, 3>
  return
}

// -----

!slot = memref<4x4xf32, strided<[4, 1], offset: ?>, 3>
!map = !nvgpu.tensormap.descriptor<tensor = memref<4x4xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func @slots_below_alignment(%map: !map, %i: index) attributes {gpu.kernel} {
  %ring = memref.alloc() : memref<2x4x4xf32, 3>
  %bar = nvgpu.mbarrier.create -> !bar
  // expected-error @below {{this view may start 64 bytes into its buffer, but must be aligned to 128}}
  %slot = memref.subview %ring[%i, 0, 0] [1, 4, 4] [1, 1, 1] : memref<2x4x4xf32, 3> to !slot
  // expected-note @below {{this op needs the alignment}}
  nvgpu.tma.async.load %map[%i, %i], %bar[%i] to %slot : !map, !bar -> !slot
  return
}

// -----

// CHECK-LABEL: @sizes
func.func @sizes(%n: index) attributes {gpu.kernel} {
  // CHECK: smem.size = 64 {{.*}}xi1
  %bits = memref.alloc() : memref<64xi1, 3>
  // CHECK: smem.size = 64 {{.*}}xi4
  %nibbles = memref.alloc() : memref<64xi4, 3>
  // CHECK: smem.size = 32 {{.*}}vector<3xf32>
  %padded = memref.alloc() : memref<2xvector<3xf32>, 3>
  // (2 + 1 + 3 * 9 + 7) elements
  // CHECK: smem.size = 148
  %strided = memref.alloc() : memref<4x8xf32, strided<[9, 1], offset: 2>, 3>
  %rows = affine.min affine_map<()[s] -> (s, 16)>()[%n]
  // CHECK: smem.size = 512
  %bounded = memref.alloc(%rows) : memref<?x8xf32, 3>
  return
}

// -----

// CHECK-LABEL: @two_die_together{{.*}}arena_size = 512
func.func @two_die_together(%x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  %c = memref.alloc() : memref<128xf32, 3>
  memref.copy %a, %b : memref<64xf32, 3> to memref<64xf32, 3>
  memref.store %x, %c[%i] : memref<128xf32, 3>
  return
}

// Accesses that outlast their ops.

// RUN: smem-opt %s %{plan} | FileCheck %s --implicit-check-not=smem.inserted
// RUN: smem-opt %s --convert-scf-to-cf %{plan} \
// RUN:   | FileCheck %s --implicit-check-not=smem.inserted

!t = memref<64xf32, 3>
!g = memref<64xf32>
!h = memref<64x64xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !h, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!desc = !nvgpu.warpgroup.descriptor<tensor = !h>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

// CHECK-LABEL: @copy_never_named_again{{.*}}arena_size = 512
func.func @copy_never_named_again(%g: !g, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  %0 = nvgpu.device_async_copy %g[%i], %a[%i], 4 : !g to !t
  %1 = nvgpu.device_async_create_group %0
  memref.store %x, %b[%i] : !t
  nvgpu.device_async_wait %1
  return
}

// The barrier must follow the wait, although there is one before it.
// CHECK-LABEL: @free_after_wait{{.*}}arena_size = 256
// CHECK: device_async_wait
// CHECK-NEXT: smem.inserted
func.func @free_after_wait(%g: !g, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  %0 = nvgpu.device_async_copy %g[%i], %a[%i], 4 : !g to !t
  %1 = nvgpu.device_async_create_group %0
  gpu.barrier
  nvgpu.device_async_wait %1
  memref.store %x, %b[%i] : !t
  return
}

// CHECK-LABEL: @prefetch_past_end{{.*}}arena_size = 512
func.func @prefetch_past_end(%g: !g, %x: f32, %i: index, %n: index) attributes {gpu.kernel} {
  %ring = memref.alloc() : !t
  %scratch = memref.alloc() : !t
  %copy = nvgpu.device_async_copy %g[%i], %ring[%i], 4 : !g to !t
  %first = nvgpu.device_async_create_group %copy
  %last = scf.for %k = %i to %n step %i iter_args(%token = %first) -> !nvgpu.device.async.token {
    %0 = nvgpu.device_async_copy %g[%k], %ring[%k], 4 : !g to !t
    %1 = nvgpu.device_async_create_group %0
    nvgpu.device_async_wait %token {numGroups = 1 : i32}
    scf.yield %1 : !nvgpu.device.async.token
  }
  memref.store %x, %scratch[%i] : !t
  nvgpu.device_async_wait %last
  return
}

// CHECK-LABEL: @multiply_in_flight{{.*}}arena_size = 8448
func.func @multiply_in_flight(%map: !map, %acc: !acc, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !h
  %b = memref.alloc() : !t
  %d = nvgpu.warpgroup.generate.descriptor %a, %map : !h, !map -> !desc
  %0 = nvgpu.warpgroup.mma %d, %d, %acc {waitGroup = 1 : i64} : !desc, !desc, !acc -> !acc
  memref.store %x, %b[%i] : !t
  nvvm.wgmma.wait.group.sync.aligned 0
  return
}

// CHECK-LABEL: @multiply_done{{.*}}arena_size = 8192
// CHECK: wgmma.wait.group
// CHECK-NEXT: smem.inserted
func.func @multiply_done(%map: !map, %acc: !acc, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !h
  %b = memref.alloc() : !t
  %d = nvgpu.warpgroup.generate.descriptor %a, %map : !h, !map -> !desc
  %0 = nvgpu.warpgroup.mma %d, %d, %acc {waitGroup = 1 : i64} : !desc, !desc, !acc -> !acc
  nvvm.wgmma.wait.group.sync.aligned 0
  memref.store %x, %b[%i] : !t
  return
}

// CHECK-LABEL: @mbarrier_out_of_use{{.*}}arena_size = 264
func.func @mbarrier_out_of_use(%x: f32, %i: index) attributes {gpu.kernel} {
  %bar = nvgpu.mbarrier.create -> !bar
  %b = memref.alloc() : !t
  nvgpu.mbarrier.init %bar[%i], %i : !bar
  memref.store %x, %b[%i] : !t
  return
}

// CHECK-LABEL: @mbarrier_invalidated{{.*}}arena_size = 256
// CHECK: mbarrier.inval
// CHECK-NEXT: smem.inserted
func.func @mbarrier_invalidated(%x: f32, %i: index) attributes {gpu.kernel} {
  %bar = nvgpu.mbarrier.create -> !bar
  %b = memref.alloc() : !t
  nvgpu.mbarrier.init %bar[%i], %i : !bar
  %address = nvgpu.mbarrier.get %bar[%i] : !bar -> i32
  %pointer = llvm.inttoptr %address : i32 to !llvm.ptr<3>
  nvvm.mbarrier.inval %pointer : !llvm.ptr<3>
  memref.store %x, %b[%i] : !t
  return
}

// Another block's multicast may land while this one still uses %before.
// CHECK-LABEL: @multicast_to_view{{.*}}arena_size = 8456
func.func @multicast_to_view(%map: !map, %x: f32, %i: index, %mask: i16) attributes {gpu.kernel} {
  %before = memref.alloc() : !t
  %bytes = memref.alloc() : memref<8192xi8, 3>
  %bar = nvgpu.mbarrier.create -> !bar
  memref.store %x, %before[%i] : !t
  gpu.barrier
  %a = memref.view %bytes[%i][] : memref<8192xi8, 3> to !h
  nvgpu.tma.async.load %map[%i, %i], %bar[%i] to %a multicast_mask = %mask : !map, !bar -> !h
  return
}

// CHECK-LABEL: @refill_by_copy_engine{{.*}}arena_size = 8200
// CHECK: memref.load
// CHECK-NEXT: nvvm.fence.proxy {{.*}}async.shared{{.*}}smem.inserted
// CHECK-NEXT: gpu.barrier {smem.inserted}
// CHECK-NEXT: nvgpu.tma.async.load
func.func @refill_by_copy_engine(%map: !map, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !h
  %b = memref.alloc() : !h
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%i], %i : !bar
  %0 = memref.load %a[%i, %i] : !h
  nvgpu.tma.async.load %map[%i, %i], %bar[%i] to %b : !map, !bar -> !h
  return
}

// CHECK-LABEL: @store_by_copy_engine{{.*}}arena_size = 8192
// CHECK: bulk.wait_group
// CHECK-NEXT: smem.inserted
func.func @store_by_copy_engine(%map: !map, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !h
  %b = memref.alloc() : !t
  nvgpu.tma.async.store %a to %map[%i, %i] : !h -> !map
  nvvm.cp.async.bulk.commit.group
  nvvm.cp.async.bulk.wait_group 0
  memref.store %x, %b[%i] : !t
  return
}

// CHECK-LABEL: @store_not_committed{{.*}}arena_size = 8192
// CHECK: bulk.commit.group {smem.inserted}
// CHECK-NEXT: bulk.wait_group 0 {read, smem.inserted}
// CHECK-NEXT: gpu.barrier {smem.inserted}
func.func @store_not_committed(%map: !map, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !h
  %b = memref.alloc() : !t
  nvgpu.tma.async.store %a to %map[%i, %i] : !h -> !map
  nvvm.cp.async.bulk.wait_group 0
  memref.store %x, %b[%i] : !t
  return
}

// CHECK-LABEL: @dma_other_tag{{.*}}arena_size = 512
func.func @dma_other_tag(%g: !g, %tag: memref<2xi32>, %x: f32, %i: index, %j: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.dma_start %g[%i], %a[%i], %i, %tag[%i] : !g, !t, memref<2xi32>
  memref.dma_wait %tag[%j], %i : memref<2xi32>
  memref.store %x, %b[%i] : !t
  return
}

// CHECK-LABEL: @dma_same_tag{{.*}}arena_size = 256
// CHECK: dma_wait
// CHECK-NEXT: smem.inserted
func.func @dma_same_tag(%g: !g, %tag: memref<2xi32>, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.dma_start %g[%i], %a[%i], %i, %tag[%i] : !g, !t, memref<2xi32>
  memref.dma_wait %tag[%i], %i : memref<2xi32>
  memref.store %x, %b[%i] : !t
  return
}

// The wait ends the first load only, so %c takes the bytes of %a.
// CHECK-LABEL: @loads_to_lds{{.*}}arena_size = 512
// CHECK: memref.alloc() {smem.offset = [[A:[0-9]+]]
// CHECK-NEXT: memref.alloc()
// CHECK-NEXT: memref.alloc() {smem.offset = [[A]]
// CHECK: memory_counter_wait
// CHECK-NEXT: smem.inserted
func.func @loads_to_lds(%g: !g, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  %c = memref.alloc() : !t
  amdgpu.gather_to_lds %g[%i], %a[%i] : f32, !g, !t
  amdgpu.gather_to_lds %g[%i], %b[%i] : f32, !g, !t
  amdgpu.memory_counter_wait load(1)
  memref.store %x, %c[%i] : !t
  return
}

// CHECK-LABEL: @starts_copy
// CHECK: memref.alloc() {smem.name
func.func private @starts_copy(%g: !g, %i: index) {
  %a = memref.alloc() : !t
  %0 = nvgpu.device_async_copy %g[%i], %a[%i], 4 : !g to !t
  return
}

// CHECK-LABEL: @in_flight_after_call{{.*}}arena_size = 256
// CHECK: cp.async.commit.group {smem.inserted}
// CHECK-NEXT: cp.async.wait.group 0 {smem.inserted}
// CHECK-NEXT: gpu.barrier {smem.inserted}
func.func @in_flight_after_call(%g: !g, %x: f32, %i: index) attributes {gpu.kernel} {
  %b = memref.alloc() : !t
  call @starts_copy(%g, %i) : (!g, index) -> ()
  memref.store %x, %b[%i] : !t
  return
}

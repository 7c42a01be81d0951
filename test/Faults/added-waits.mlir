// A wait is added only where the plan relies on it.

// RUN: smem-opt %s --split-input-file --verify-diagnostics %{plan} \
// RUN:   | FileCheck %s --implicit-check-not=smem.inserted

!t = memref<64xf32, 3>
!g = memref<64xf32>

// CHECK-LABEL: @nothing_shares{{.*}}arena_size = 512
func.func @nothing_shares(%g: !g, %x: f32, %i: index) attributes {gpu.kernel} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %b[%i] : !t
  %0 = nvgpu.device_async_copy %g[%i], %a[%i], 1 : !g to !t
  memref.store %x, %b[%i] : !t
  %1 = memref.load %b[%i] : !t
  return
}

// Callers outside the module may run this with some threads only.
// CHECK-LABEL: @no_kernel{{.*}}arena_size = 512
func.func @no_kernel(%g: !g, %x: f32, %i: index) {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  %0 = nvgpu.device_async_copy %g[%i], %a[%i], 1 : !g to !t
  memref.store %x, %b[%i] : !t
  return
}

// The wait for the old instance comes in time, but only orders its own thread.
// CHECK-LABEL: @late_wait{{.*}}arena_size = 256
// CHECK: cp.async.wait.group 0
// CHECK-NEXT: gpu.barrier {smem.inserted}
// CHECK-NEXT: device_async_copy
func.func @late_wait(%g: !g, %n: index, %i: index) attributes {gpu.kernel} {
  scf.for %k = %i to %n step %i {
    %a = memref.alloc() : !t
    nvvm.cp.async.wait.group 0
    %0 = nvgpu.device_async_copy %g[%k], %a[%k], 1 : !g to !t
    nvvm.cp.async.commit.group
  }
  nvvm.cp.async.wait.group 0
  return
}

// This wait leaves the old instance's copy in flight.
// CHECK-LABEL: @lax_wait{{.*}}arena_size = 256
// CHECK: gpu.barrier {smem.inserted}
// CHECK: memref.load
// CHECK-NEXT: cp.async.wait.group 0 {smem.inserted}
func.func @lax_wait(%g: !g, %n: index, %i: index) attributes {gpu.kernel} {
  scf.for %k = %i to %n step %i {
    %a = memref.alloc() : !t
    nvvm.cp.async.wait.group 1
    %0 = nvgpu.device_async_copy %g[%k], %a[%k], 1 : !g to !t
    nvvm.cp.async.commit.group
    %1 = memref.load %a[%i] : !t
  }
  return
}

// -----

!t = memref<64xf32, 3>

// One thread waits while the others already write the next instance.
func.func @wait_in_other_arm(%g: memref<64xf32>, %tag: memref<1xi32>, %x: f32, %n: index)
    attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %t = gpu.thread_id x
  %leader = arith.cmpi eq, %t, %c0 : index
  scf.for %k = %c0 to %n step %n {
    // expected-error @below {{an asynchronous access to it may be in flight}}
    %a = memref.alloc() : !t
    scf.if %leader {
      memref.dma_wait %tag[%c0], %n : memref<1xi32>
    } else {
      memref.store %x, %a[%t] : !t
    }
    gpu.barrier
    scf.if %leader {
      memref.dma_start %a[%c0], %g[%c0], %n, %tag[%c0] : !t, memref<64xf32>, memref<1xi32>
    }
  }
  return
}

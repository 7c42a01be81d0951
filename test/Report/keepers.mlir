// What keeps each buffer alive.
//
// RUN: smem-opt %s --allow-unregistered-dialect --smem-report=output=- \
// RUN:   -o /dev/null | FileCheck %s

!tile = memref<64xf32, 3>

gpu.module @kernels {
  memref.global "private" @table : !tile

  // CHECK-LABEL: kernel plain
  gpu.func @plain(%i: index, %x: f32) workgroup(%given: !tile) kernel {
    // CHECK: %given attribution {{.*}} the last read, by memref.load at keepers.mlir:[[#@LINE+1]]
    %0 = memref.load %given[%i] : !tile
    // CHECK: %idle allocation {{.*}} nothing: it is never accessed
    %idle = memref.alloc() : !tile
    %dead = memref.alloc() : !tile
    // CHECK: %dead {{.*}} a write that nothing reads, by memref.store at keepers.mlir:[[#@LINE+1]]
    memref.store %x, %dead[%i] : !tile
    %table = memref.get_global @table : !tile
    // CHECK: @table global {{.*}} the last read, by memref.load at keepers.mlir:[[#@LINE+1]]
    %1 = memref.load %table[%i] : !tile
    gpu.return
  }

  // CHECK-LABEL: kernel loop
  gpu.func @loop(%i: index, %x: f32) kernel {
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    memref.store %x, %a[%i] : !tile
    scf.for %k = %i to %i step %i {
      // CHECK: %a {{.*}} a read in the next iteration, by memref.load at keepers.mlir:[[#@LINE+1]]
      %0 = memref.load %a[%i] : !tile
      memref.store %0, %b[%i] : !tile
    }
    gpu.return
  }

  // CHECK-LABEL: kernel copies
  gpu.func @copies(%i: index, %in: memref<64xf32>) kernel {
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    %0 = nvgpu.device_async_copy %in[%i], %a[%i], 1 : memref<64xf32> to !tile
    %1 = nvgpu.device_async_create_group %0
    // CHECK: %a {{.*}} the wait nvgpu.device_async_wait at keepers.mlir:[[#@LINE+1]]
    nvgpu.device_async_wait %1
    %tag = memref.alloca() : memref<1xi32>
    // CHECK: %b {{.*}} no known wait or invalidation after memref.dma_start at keepers.mlir:[[#@LINE+1]]
    memref.dma_start %in[%i], %b[%i], %i, %tag[%i] : memref<64xf32>, !tile, memref<1xi32>
    gpu.return
  }

  // CHECK-LABEL: kernel doubt
  // CHECK: lost to doubt up to 256
  gpu.func @doubt(%i: index, %x: f32) kernel {
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    memref.store %x, %a[%i] : !tile
    // CHECK: %a {{.*}} the escape of its address, through memref.extract_aligned_pointer_as_index at keepers.mlir:[[#@LINE+1]]
    %0 = memref.extract_aligned_pointer_as_index %a : !tile -> index
    memref.store %x, %b[%i] : !tile
    // CHECK: %b {{.*}} the unknown op other.use at keepers.mlir:[[#@LINE+1]]
    "other.use"(%b) : (!tile) -> ()
    gpu.return
  }

  // CHECK-LABEL: kernel apart
  gpu.func @apart(%x: f32) kernel {
    %t = gpu.thread_id x
    %c32 = arith.constant 32 : index
    %low = arith.cmpi ult, %t, %c32 : index
    %a = memref.alloc() : !tile
    scf.if %low {
      // CHECK: %a
      // CHECK-NEXT: and threads that may be apart around memref.load at keepers.mlir:[[#@LINE+1]]
      %0 = memref.load %a[%t] : !tile
    }
    gpu.return
  }

  // CHECK-LABEL: kernel roles
  gpu.func @roles(%i: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %a = memref.alloc() : !tile
    smem.concurrent [32, 32] {
    ^bb0(%lane: index):
      // CHECK: %a
      // CHECK-NEXT: and regions that run at the same time as memref.load at keepers.mlir:[[#@LINE+1]]
      %0 = memref.load %a[%i] : !tile
    }, {
    ^bb0(%lane: index):
    }
    gpu.return
  }

  // CHECK-LABEL: kernel caller
  gpu.func @caller(%i: index) kernel {
    // CHECK: @helper frame 256 {{.*}} its op, func.call at keepers.mlir:[[#@LINE+1]]
    func.call @helper(%i) : (index) -> ()
    gpu.return
  }

  // CHECK-LABEL: callee helper
  // CHECK-NEXT: frame bytes 256
  func.func private @helper(%i: index) {
    %own = memref.alloc() : !tile
    %0 = memref.load %own[%i] : !tile
    return
  }
}

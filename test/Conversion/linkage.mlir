// What code in another module can reach stays what it was.

// RUN: smem-opt %s --split-input-file --verify-diagnostics --smem-pipeline=target=sm_80 | FileCheck %s
// RUN: smem-opt %S/Inputs/global-of-two-roots.mlir --smem-pipeline=target=sm_80 \
// RUN:   | FileCheck %s --check-prefix=LIBRARY --implicit-check-not=__smem
// LIBRARY-COUNT-2: memref.get_global @table

!tile = memref<64xf32, 3>

// A function that nothing calls shares its callee's global with a kernel.
// CHECK-LABEL: gpu.module @uncalled
// CHECK: memref.global "private" @table
// CHECK: memref.get_global @table
// CHECK: gpu.func @kernel{{.*}}smem.arena_size = 256 :
gpu.module @uncalled {
  memref.global "private" @table : !tile = uninitialized
  func.func private @fill(%from: !tile) {
    %table = memref.get_global @table : !tile
    memref.copy %from, %table : !tile to !tile
    return
  }
  func.func @entry(%from: !tile) {
    func.call @fill(%from) : (!tile) -> ()
    return
  }
  gpu.func @kernel() workgroup(%a: !tile) kernel {
    func.call @fill(%a) : (!tile) -> ()
    gpu.return
  }
}

// -----

// A callee elsewhere may name a public global, which then counts beside the arena.
gpu.module @linked {
  // expected-note @below {{40000 bytes lie beside the arena}}
  memref.global @table : memref<10000xf32, 3> = uninitialized
  func.func private @elsewhere()
  // expected-error @below {{kernel does not fit: it needs 170000 bytes}}
  gpu.func @kernel() kernel {
    %table = memref.get_global @table : memref<10000xf32, 3>
    // expected-note @below {{130000 bytes are live at the peak}}
    %a = memref.alloc() : memref<130000xi8, 3>
    smem.keep_alive %a : memref<130000xi8, 3>
    func.call @elsewhere() : () -> ()
    gpu.return
  }
}

// -----

// Without such a callee it is planned, and only other kernels can name it.
// CHECK-LABEL: gpu.module @closed
// CHECK: memref.global @table : memref<64xf32, 3> = uninitialized{{$}}
// CHECK: gpu.func @kernel{{.*}}smem.arena_size = 256 :
// CHECK-NOT: @table
// CHECK: gpu.return
gpu.module @closed {
  memref.global @table : memref<64xf32, 3> = uninitialized
  gpu.func @kernel(%out: memref<64xf32>) kernel {
    %table = memref.get_global @table : memref<64xf32, 3>
    memref.copy %out, %table : memref<64xf32> to memref<64xf32, 3>
    gpu.return
  }
}

// -----

gpu.module @pinned {
  // expected-error @below {{lies beside the arena and cannot be pinned}}
  memref.global "private" @table : memref<64xf32, 3> = uninitialized {smem.pinned_offset = 0}
  func.func @entry() {
    %table = memref.get_global @table : memref<64xf32, 3>
    return
  }
}

// -----

!tile = memref<64xf32, 3>

// A public callee keeps its signature if stock MLIR can lower it, and else its
// name goes.
// CHECK-LABEL: gpu.module @exported
// CHECK: memref.global "private" @table
// CHECK: func.func private @inner(%{{[a-z0-9]*}}: memref<64xf32>) {
// CHECK-NEXT: memref.get_global @table
// CHECK: func.func private @inner_planned(
// CHECK-NEXT: memref.get_global @__smem_kernel
// CHECK: func.func @outer(%{{[a-z0-9]*}}: memref<64xf32>) {
// CHECK-NEXT: call @inner(
// CHECK: func.func private @outer_planned(
// CHECK-NEXT: memref.get_global @__smem_kernel
// CHECK: call @inner_planned(
// CHECK-NOT: @allocates(
// CHECK: func.func private @allocates_planned(
// CHECK-NEXT: memref.get_global @__smem_kernel
// CHECK: call @outer_planned(
// CHECK: call @allocates_planned(
gpu.module @exported {
  memref.global "private" @table : !tile = uninitialized
  func.func private @inner(%from: memref<64xf32>) {
    %table = memref.get_global @table : !tile
    memref.copy %from, %table : memref<64xf32> to !tile
    return
  }
  func.func @outer(%from: memref<64xf32>) {
    func.call @inner(%from) : (memref<64xf32>) -> ()
    return
  }
  func.func @allocates(%from: memref<64xf32>) {
    %a = memref.alloc() : !tile
    memref.copy %from, %a : memref<64xf32> to !tile
    return
  }
  gpu.func @kernel(%from: memref<64xf32>) kernel {
    func.call @outer(%from) : (memref<64xf32>) -> ()
    func.call @allocates(%from) : (memref<64xf32>) -> ()
    gpu.return
  }
}

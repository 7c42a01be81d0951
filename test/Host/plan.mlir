// RUN: smem-opt --split-input-file --verify-diagnostics --smem-plan-host %s | mlir-opt --split-input-file | FileCheck %s
// RUN: smem-opt --split-input-file --verify-diagnostics --smem-plan-host=manage-outputs %s | FileCheck --check-prefix=OUT %s
// RUN: smem-opt --split-input-file --verify-diagnostics --smem-plan-host="reuse=false copy-results=false" %s \
// RUN:   | FileCheck --check-prefix=OFF %s

!t = memref<16xf32>
// CHECK-LABEL: @chain
// CHECK-SAME: memref<128xi8> {smem.slab = "intermediates", smem.slab_alignment = 16
// CHECK-COUNT-3: memref.view
// CHECK: memref.alloc
// CHECK-NOT: dealloc
// OUT-LABEL: @chain
// OUT-SAME: memref<64xi8> {smem.slab = "outputs"
// OUT-NOT: memref.alloc
// OUT: return
// OFF: @chain({{.*}}memref<192xi8>
func.func @chain(%x: !t) -> !t {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  %c = memref.alloc() : !t
  %y = memref.alloc() : !t
  linalg.exp ins(%x : !t) outs(%a : !t)
  linalg.exp ins(%a : !t) outs(%b : !t)
  linalg.exp ins(%b : !t) outs(%c : !t)
  linalg.exp ins(%c : !t) outs(%y : !t)
  memref.dealloc %a : !t
  return %y : !t
}

// -----

!t = memref<16xf32>
// CHECK-LABEL: @sometimes
// CHECK-SAME: memref<64xi8>
// CHECK: memref.copy
// OFF: @sometimes({{.*}}memref<0xi8>
// OFF-NOT: memref.copy
func.func @sometimes(%x: !t, %c: i1) -> !t {
  %y = scf.if %c -> !t {
    %a = memref.alloc() : !t
    linalg.exp ins(%x : !t) outs(%a : !t)
    scf.yield %a : !t
  } else {
    scf.yield %x : !t
  }
  return %y : !t
}

// -----

!t = memref<16xf32>
// A task holds its buffers until it is awaited, and no longer.
// CHECK-LABEL: @tasks
// CHECK-SAME: memref<128xi8>
// CHECK-NOT: memref.alloc
// CHECK-LABEL: @tasks_in_turn
// CHECK-SAME: memref<64xi8>
// OFF-LABEL: @tasks
func.func @tasks(%x: !t, %y: !t, %z: !t) {
  %first = async.execute {
    %a = memref.alloc() : !t
    linalg.exp ins(%x : !t) outs(%a : !t)
    linalg.exp ins(%a : !t) outs(%y : !t)
    async.yield
  }
  %b = memref.alloc() : !t
  %second = async.execute {
    linalg.exp ins(%x : !t) outs(%b : !t)
    linalg.exp ins(%b : !t) outs(%z : !t)
    async.yield
  }
  %both = async.execute [%first, %second] {
    async.yield
  }
  async.await %both : !async.token
  %c = memref.alloc() : !t
  linalg.exp ins(%y : !t) outs(%c : !t)
  linalg.exp ins(%c : !t) outs(%z : !t)
  return
}
func.func @tasks_in_turn(%x: !t, %y: !t) {
  %first = async.execute {
    %a = memref.alloc() : !t
    linalg.exp ins(%x : !t) outs(%a : !t)
    linalg.exp ins(%a : !t) outs(%y : !t)
    async.yield
  }
  async.await %first : !async.token
  %b = memref.alloc() : !t
  linalg.exp ins(%y : !t) outs(%b : !t)
  linalg.exp ins(%b : !t) outs(%y : !t)
  return
}

// -----

!t = memref<16xf32>
// CHECK-LABEL: @at_once
// CHECK: scf.parallel
// CHECK: memref.dealloc
func.func @at_once(%x: !t, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    // expected-warning @+1 {{stays on the heap: several runs of its region may be under way at once}}
    %a = memref.alloc() : !t
    linalg.exp ins(%x : !t) outs(%a : !t)
  }
  scf.for %i = %c0 to %n step %c1 {
    %task = async.execute {
      // expected-warning @+1 {{stays on the heap: several runs of its region}}
      %a = memref.alloc() : !t
      linalg.exp ins(%x : !t) outs(%a : !t)
      async.yield
    }
  }
  // expected-warning @+1 {{stays on the heap: its address escapes}}
  %b = memref.alloc() : !t
  %address = memref.extract_aligned_pointer_as_index %b : !t -> index
  return
}

// -----

// expected-error @+2 {{this op still has tensors; use smem-host-pipeline}}
func.func @tensors(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}

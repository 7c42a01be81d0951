// What the body of an affine loop with no trips yields does not escape.
// RUN: smem-opt %s %{plan} | FileCheck %s

// CHECK: smem.arena_size

gpu.module @kernels {
  func.func private @callee() {
    %first = memref.alloc() : memref<64xi32, 3>
    %last = affine.for %i = 0 to 0 iter_args(%held = %first) -> memref<64xi32, 3> {
      %next = memref.alloc() : memref<64xi32, 3>
      affine.yield %next : memref<64xi32, 3>
    }
    return
  }
  gpu.func @kernel(%trips: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %i = %c0 to %trips step %c1 {
      func.call @callee() : () -> ()
    }
    gpu.return
  }
}

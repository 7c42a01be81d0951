// The variable of a loop around an overwrite may go into its guards and bounds.
// The verifier must refuse the other kernels once their buffers overlap.

// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s %{plan} --mlir-print-debuginfo \
// RUN:   | sed 's/smem.offset = [0-9]*/smem.offset = 0/' \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG

!t = memref<64xf32, 3>

// CHECK-LABEL: @guard_that_holds({{.*}}arena_size = 256
func.func @guard_that_holds(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  affine.for %k = 0 to 4 {
    affine.if affine_set<(k)[t] : (k * 64 + t <= 255)>(%k)[%t] {
      memref.store %x, %a[%t] : !t
    }
    gpu.barrier
    smem.keep_alive %a : !t loc("guard_that_holds")
    gpu.barrier
    memref.store %x, %b[%t] : !t
    gpu.barrier
  }
  return
}

// CHECK-LABEL: @guard_that_fails_last({{.*}}arena_size = 512
// WRONG-DAG: loc("guard_that_fails_last"){{.*}}may have overwritten
func.func @guard_that_fails_last(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  affine.for %k = 0 to 4 {
    affine.if affine_set<(k)[t] : (k * 64 + t <= 254)>(%k)[%t] {
      memref.store %x, %a[%t] : !t
    }
    gpu.barrier
    smem.keep_alive %a : !t loc("guard_that_fails_last")
    gpu.barrier
    memref.store %x, %b[%t] : !t
    gpu.barrier
  }
  return
}

// CHECK-LABEL: @global_indices({{.*}}arena_size = 256
func.func @global_indices(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  affine.for %k = 0 to 4 {
    affine.for %j = affine_map<(k) -> (k * 64)>(%k) to affine_map<(k) -> (k * 64 + 64)>(%k) {
      affine.store %x, %a[%j - %k * 64] : !t
    }
    gpu.barrier
    smem.keep_alive %a : !t loc("global_indices")
    gpu.barrier
    memref.store %x, %b[%t] : !t
    gpu.barrier
  }
  return
}

// CHECK-LABEL: @too_many_iterations({{.*}}arena_size = 512
func.func @too_many_iterations(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  affine.for %k = 0 to 1000000 {
    affine.if affine_set<(k)[t] : (k * 64 + t <= 63999999)>(%k)[%t] {
      memref.store %x, %a[%t] : !t
    }
    gpu.barrier
    smem.keep_alive %a : !t loc("too_many_iterations")
    gpu.barrier
    memref.store %x, %b[%t] : !t
    gpu.barrier
  }
  return
}

// One offset cannot serve an instance that some threads still use and the one that
// others have made since.
// RUN: smem-opt %s --split-input-file --verify-diagnostics --smem-allocate

// Threads pass the last trip's instance on, while others make a new one.
!s = memref<64xf32, 3>
gpu.module @m {
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %a = memref.alloc() : !s
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %a) -> !s {
      %q = scf.if %some -> !s {
        // expected-error @below {{two live instances}}
        %b = memref.alloc() : !s
        memref.store %v, %b[%t] : !s
        scf.yield %b : !s
      } else {
        // expected-note @below {{the others have theirs here}}
        scf.yield %old : !s
      }
      gpu.barrier
      scf.yield %q : !s
    }
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// They only write it.
!s = memref<64xf32, 3>
gpu.module @m {
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %a = memref.alloc() : !s
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %a) -> !s {
      %q = scf.if %some -> !s {
        // expected-error @below {{two live instances}}
        %b = memref.alloc() : !s
        memref.store %v, %b[%t] : !s
        scf.yield %b : !s
      } else {
        // expected-note @below {{the others have theirs here}}
        memref.store %v, %old[%c0] : !s
        scf.yield %a : !s
      }
      gpu.barrier
      scf.yield %q : !s
    }
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// They leave a loop in different trips.
!s = memref<64xf32, 3>
gpu.module @m {
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %a = memref.alloc() : !s
    %r = scf.for %i = %c0 to %t step %c1 iter_args(%old = %a) -> !s {
      // expected-error @below {{two live instances}}
      %b = memref.alloc() : !s
      memref.store %v, %b[%t] : !s
      // expected-note @below {{the others have theirs here}}
      scf.yield %b : !s
    }
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// The instances are those of two calls.
!s = memref<64xf32, 3>
gpu.module @m {
  func.func private @make(%v: f32, %i: index) -> !s {
    // expected-error @below {{two live instances}}
    %b = memref.alloc() : !s
    memref.store %v, %b[%i] : !s
    return %b : !s
  }
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %old = func.call @make(%v, %t) : (f32, index) -> !s
    gpu.barrier
    %r = scf.if %some -> !s {
      %b = func.call @make(%v, %t) : (f32, index) -> !s
      scf.yield %b : !s
    } else {
      // expected-note @below {{the others have theirs here}}
      scf.yield %old : !s
    }
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// All threads make the new one, and some choose the old.
!s = memref<64xf32, 3>
gpu.module @m {
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %a = memref.alloc() : !s
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %a) -> !s {
      // expected-error @below {{two live instances}}
      %b = memref.alloc() : !s
      %q = scf.if %some -> !s {
        memref.store %v, %b[%t] : !s
        scf.yield %b : !s
      } else {
        scf.yield %old : !s
      }
      gpu.barrier
      scf.yield %q : !s
    }
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// The old one is written after the new, and never read.
!s = memref<64xf32, 3>
gpu.module @m {
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %a = memref.alloc() : !s
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %a) -> !s {
      // expected-error @below {{two live instances}}
      %b = memref.alloc() : !s
      memref.store %v, %b[%t] : !s
      gpu.barrier
      // expected-note @below {{both are live here}}
      memref.store %v, %old[%c0] : !s
      scf.yield %b : !s
    }
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

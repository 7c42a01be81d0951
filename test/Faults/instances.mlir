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
      // expected-note @below {{the others have theirs here}}
      %q = scf.if %some -> !s {
        // expected-error @below {{two live instances}}
        %b = memref.alloc() : !s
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
      // expected-note @below {{the others have theirs here}}
      %q = scf.if %some -> !s {
        // expected-error @below {{two live instances}}
        %b = memref.alloc() : !s
        memref.store %v, %b[%t] : !s
        scf.yield %b : !s
      } else {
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

// They leave a loop in different iterations.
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
    // expected-note @below {{the others have theirs here}}
    %r = scf.if %some -> !s {
      %b = func.call @make(%v, %t) : (f32, index) -> !s
      scf.yield %b : !s
    } else {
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
      // expected-note @below {{both are live here}}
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

// -----

// Both are made before either is written.
!s = memref<64xf32, 3>
gpu.module @m {
  func.func private @make() -> !s {
    // expected-error @below {{two live instances}}
    %b = memref.alloc() : !s
    return %b : !s
  }
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %r = func.call @make() : () -> !s
    %b = func.call @make() : () -> !s
    memref.store %v, %r[%t] : !s
    // expected-note @below {{both are live here}}
    memref.store %v, %b[%t] : !s
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// A callee returns both, and writes neither.
!s = memref<64xf32, 3>
gpu.module @m {
  func.func private @make() -> !s {
    // expected-error @below {{two live instances}}
    %b = memref.alloc() : !s
    return %b : !s
  }
  func.func private @pair() -> (!s, !s) {
    %a = func.call @make() : () -> !s
    %b = func.call @make() : () -> !s
    // expected-note @below {{both are live here}}
    return %a, %b : !s, !s
  }
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %r, %b = func.call @pair() : () -> (!s, !s)
    memref.store %v, %r[%t] : !s
    memref.store %v, %b[%t] : !s
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// Threads leave a loop in different iterations, and only then write what they made.
!s = memref<64xf32, 3>
gpu.module @m {
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    cf.br ^loop(%c0 : index)
  ^loop(%i: index):
    // expected-error @below {{two live instances}}
    %r = memref.alloc() : !s
    %next = arith.addi %i, %c1 : index
    %again = arith.cmpi ult, %i, %t : index
    // expected-note @below {{the others have theirs here}}
    cf.cond_br %again, ^loop(%next : index), ^done
  ^done:
    memref.store %v, %r[%t] : !s
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// No error: the barriers keep all threads in one trip, whatever was loaded.
!s = memref<64xf32, 3>
gpu.module @m {
  gpu.func @k(%out: memref<64xf32>, %v: f32, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %some = arith.cmpi ult, %t, %n : index
    %a = memref.alloc() : !s
    memref.store %v, %a[%t] : !s
    %loaded = memref.load %out[%t] : memref<64xf32>
    %count = arith.fptoui %loaded : f32 to i32
    %trips = arith.index_cast %count : i32 to index
    %r = scf.for %i = %c0 to %trips step %c1 iter_args(%old = %a) -> !s {
      %x = memref.load %old[%t] : !s
      gpu.barrier
      %b = memref.alloc() : !s
      memref.store %x, %b[%t] : !s
      gpu.barrier
      scf.yield %b : !s
    }
    gpu.barrier
    %y = memref.load %r[%c0] : !s
    memref.store %y, %out[%t] : memref<64xf32>
    gpu.return
  }
}

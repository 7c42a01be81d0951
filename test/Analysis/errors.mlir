// RUN: smem-opt %s --split-input-file --verify-diagnostics --smem-allocate

func.func @unbounded(%n: index) attributes {gpu.kernel} {
  // expected-error @below {{bound}}
  %a = memref.alloc(%n) : memref<?xf32, 3>
  return
}

// -----

func.func @overflow() attributes {gpu.kernel} {
  // expected-error @below {{2^40}}
  %a = memref.alloc() : memref<4611686018427387904x8xf32, 3>
  return
}

// -----

func.func @bad_alignment() attributes {gpu.kernel} {
  // expected-error @below {{power of two}}
  %a = memref.alloc() {alignment = 24} : memref<8xf32, 3>
  return
}

// -----

func.func @misaligned_pin() attributes {gpu.kernel} {
  // expected-error @below {{align}}
  %a = memref.alloc() {smem.pinned_offset = 4} : memref<8xf32, 3>
  return
}

// -----

func.func @colliding_pins() attributes {gpu.kernel} {
  // expected-note @below {{the other buffer}}
  %a = smem.alloc() pinned 0 : memref<8xf32, 3>
  // expected-error @below {{pinned}}
  %b = smem.alloc() pinned 16 : memref<8xf32, 3>
  memref.copy %a, %b : memref<8xf32, 3> to memref<8xf32, 3>
  return
}

// -----

func.func @recursion(%x: f32, %i: index) {
  // expected-note @below {{the buffer}}
  %a = memref.alloc() : memref<8xf32, 3>
  memref.store %x, %a[%i] : memref<8xf32, 3>
  // expected-error @below {{this recursive call keeps a buffer}}
  call @recursion(%x, %i) : (f32, index) -> ()
  %0 = memref.load %a[%i] : memref<8xf32, 3>
  return
}

// -----

func.func private @make(%x: f32, %i: index) -> memref<8xf32, 3> {
  // expected-error @below {{two live instances}}
  %a = memref.alloc() : memref<8xf32, 3>
  memref.store %x, %a[%i] : memref<8xf32, 3>
  return %a : memref<8xf32, 3>
}

func.func @returned_twice(%x: f32, %i: index) attributes {gpu.kernel} {
  %a = call @make(%x, %i) : (f32, index) -> memref<8xf32, 3>
  // expected-note @below {{both are live here}}
  %b = call @make(%x, %i) : (f32, index) -> memref<8xf32, 3>
  %0 = memref.load %a[%i] : memref<8xf32, 3>
  return
}

// -----

func.func @divergent_loop(%x: f32, %n: index) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  scf.for %k = %t to %n step %n {
    // expected-error @below {{threads may be in different iterations}}
    %a = memref.alloc() : memref<8xf32, 3>
    // expected-note @below {{the next instance is accessed here}}
    memref.store %x, %a[%k] : memref<8xf32, 3>
  }
  return
}

// -----

func.func @escaped_in_loop(%n: index) attributes {gpu.kernel} {
  scf.for %k = %n to %n step %n {
    // expected-error @below {{its address has escaped and it is not freed}}
    %a = memref.alloc() : memref<8xf32, 3>
    %p = memref.extract_aligned_pointer_as_index %a : memref<8xf32, 3> -> index
  }
  return
}

// -----

func.func @in_flight_in_loop(%g: memref<8xf32>, %tag: memref<1xi32>, %n: index) attributes {gpu.kernel} {
  scf.for %k = %n to %n step %n {
    // expected-error @below {{an asynchronous access to it may be in flight}}
    %a = memref.alloc() : memref<8xf32, 3>
    memref.dma_start %g[%k], %a[%k], %n, %tag[%k] : memref<8xf32>, memref<8xf32, 3>, memref<1xi32>
  }
  return
}

// -----

func.func @parallel() attributes {gpu.kernel} {
  scf.forall (%k) in (4) {
    // expected-error @below {{a buffer made in a parallel region}}
    %a = memref.alloc() : memref<8xf32, 3>
  }
  return
}

// -----

// expected-note @below {{the function}}
func.func @returned_to_nobody() -> memref<8xf32, 3> attributes {gpu.kernel} {
  // expected-error @below {{outlives a function that has no caller}}
  %a = memref.alloc() : memref<8xf32, 3>
  return %a : memref<8xf32, 3>
}

// -----

// The range of a type is no bound.
gpu.module @kernels {
  gpu.func @kernel(%n: i32) kernel {
    %size = arith.index_cast %n : i32 to index
    // expected-error @below {{has no provable upper bound}}
    %a = memref.alloc(%size) : memref<?xf32, 3>
    gpu.return
  }
}

// -----

// A loop without trips does not count down, so 48 would be no bound.
func.func @no_trips() attributes {gpu.kernel} {
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %size = scf.for %i = %c32 to %c16 step %c1 iter_args(%sum = %c64) -> index {
    %next = arith.addi %sum, %c1 : index
    scf.yield %next : index
  }
  // expected-error @below {{has no provable upper bound}}
  %a = memref.alloc(%size) : memref<?xf32, 3>
  return
}

// -----

func.func @pinned_view() attributes {gpu.kernel} {
  %a = memref.alloc() : memref<4xf32, 3>
  // expected-error @below {{only an allocation, a global or an attribution of 'gpu.func' can have a 'smem.pinned_offset'}}
  %view = memref.cast %a {smem.pinned_offset = 64} : memref<4xf32, 3> to memref<?xf32, 3>
  return
}

// -----

gpu.module @kernels {
  // expected-error @below {{unknown attribute 'smem.pinned'}}
  gpu.func @kernel() workgroup(%a : memref<4xf32, 3> {smem.pinned = 128}) kernel {
    gpu.return
  }
}

// -----

func.func @tensor() attributes {gpu.kernel} {
  // expected-error @below {{bufferize first}}
  %a = bufferization.alloc_tensor() {memory_space = 3} : tensor<64xf32>
  return
}

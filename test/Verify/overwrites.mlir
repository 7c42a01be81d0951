// Only a complete overwrite ends the old contents.
//
// Each plan is right as it stands. It becomes wrong when the buffers at #apart
// move to offset 0 and the lines that end in "needed" are left out.
//
// RUN: smem-opt %s --smem-verify -o /dev/null
// RUN: sed -e 's/^#apart = .*/#apart = 0/' -e 's|.* // needed$||' %s \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

#apart = 64
!tile = memref<16xf32, 3>

func.func @whole_buffer(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    linalg.fill ins(%v : f32) outs(%a : !tile) // needed
    memref.store %v, %a[%i] : !tile
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @one_element_each(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    memref.store %v, %a[%t] : !tile // needed
    memref.store %v, %a[%i] : !tile
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @two_halves(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  scf.for %k = %i to %n step %i {
    %low = arith.remui %t, %c8 : index
    %high = arith.addi %low, %c8 : index
    memref.store %v, %a[%low] : !tile
    memref.store %v, %a[%high] : !tile // needed
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [32, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @guards(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = gpu.thread_id x
  %parity = arith.andi %t, %c1 : index
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    %even = arith.cmpi eq, %parity, %c0 : index
    scf.if %even {
      memref.store %v, %a[%t] : !tile
    } else {
      memref.store %v, %a[%t] : !tile // needed
    }
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 60), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @both_arms_of_unknown_guard(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    %may = arith.cmpi ult, %t, %n : index
    scf.if %may {
      memref.store %v, %a[%t] : !tile
    } else {
      memref.store %v, %a[%t] : !tile // needed
    }
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @delinearized(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %t = gpu.thread_id x
  %at:2 = affine.delinearize_index %t into (2, 8) : index, index
  %transposed = affine.linearize_index [%at#1, %at#0] by (8, 2) : index
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    memref.store %v, %a[%transposed] : !tile // needed
    memref.store %v, %a[%i] : !tile
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @affine_tiles(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  scf.for %k = %i to %n step %i {
    affine.for %row = 0 to 4 {
      affine.if affine_set<(row) : (2 - row >= 0)>(%row) {
        affine.store %v, %a[%row * 4 + symbol(%t) mod 4] : !tile
      }
    }
    affine.store %v, %a[12 + symbol(%t) floordiv 4] : !tile // needed
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [48, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @subview_of_each_thread(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    %own = memref.subview %a[%t] [1] [1]
        : !tile to memref<1xf32, strided<[1], offset: ?>, 3>
    linalg.fill ins(%v : f32) outs(%own : memref<1xf32, strided<[1], offset: ?>, 3>) // needed
    memref.store %v, %a[%i] : !tile
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

// The first loop only covers the buffer if the block has enough threads.
func.func @any_block_size(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192} {
  %c16 = arith.constant 16 : index
  %t = gpu.thread_id x
  %size = gpu.block_dim x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    scf.for %j = %t to %c16 step %c16 {
      memref.store %v, %a[%j] : !tile
    }
    scf.for %j = %t to %c16 step %size {
      memref.store %v, %a[%j] : !tile // needed
    }
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @thread_zero(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    %is_first = arith.cmpi eq, %t, %c0 : index
    %is_second = arith.cmpi eq, %t, %c1 : index
    scf.if %is_first {
      linalg.fill ins(%v : f32) outs(%a : !tile) // needed
    }
    scf.if %is_second {
      linalg.fill ins(%v : f32) outs(%a : !tile)
    }
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @unknown_guard(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    %may = arith.cmpi eq, %k, %i : index
    scf.if %may {
      memref.store %v, %a[%t] : !tile
    }
    memref.store %v, %a[%t] : !tile // needed
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

func.func @read_in_between(%v: f32, %i: index, %n: index)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %low = arith.remui %t, %c8 : index
  %high = arith.addi %low, %c8 : index
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    memref.store %v, %a[%high] : !tile // needed
    memref.store %v, %a[%low] : !tile
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [32, 64), which another buffer may have overwritten
    smem.keep_alive %a : !tile
    memref.store %v, %a[%high] : !tile
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

// Only one of the two is overwritten.
func.func @through_select(%v: f32, %i: index, %flag: i1)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %a = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  %b = memref.alloc() {smem.offset = 128, smem.size = 64} : !tile
  %c = memref.alloc() {smem.offset = #apart, smem.size = 64} : !tile
  memref.store %v, %a[%i] : !tile
  gpu.barrier
  memref.store %v, %c[%i] : !tile
  gpu.barrier
  %pick = arith.select %flag, %a, %b : !tile
  linalg.fill ins(%v : f32) outs(%pick : !tile)
  smem.keep_alive %pick : !tile
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
  smem.keep_alive %a : !tile
  return
}

// These have too many points to try each.
func.func @large(%v: f32, %i: index, %n: index) attributes {gpu.kernel, 
    smem.arena_size = 4294967296, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %c256 = arith.constant 256 : index
  %c1073741824 = arith.constant 1073741824 : index
  %t = gpu.thread_id x
  %a = memref.alloc() {smem.offset = 0, smem.size = 4294967296} : memref<1073741824xf32, 3>
  %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
  scf.for %k = %i to %n step %i {
    memref.store %v, %a[%i] : memref<1073741824xf32, 3>
    scf.for %j = %t to %c1073741824 step %c256 {
      memref.store %v, %a[%j] : memref<1073741824xf32, 3> // needed
    }
    gpu.barrier
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'smem.keep_alive' reads bytes [0, 64), which another buffer may have overwritten
    smem.keep_alive %a : memref<1073741824xf32, 3>
    gpu.barrier
    memref.store %v, %b[%i] : !tile
    gpu.barrier
  }
  return
}

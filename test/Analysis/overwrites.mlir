// Each function writes %a, then %b, then %a again in the way that it is named
// for, and reads %a. They share all bytes exactly if that second write is
// complete.

// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s --smem-allocate=overwrites=false | FileCheck %s --check-prefix=OFF
// OFF-NOT: arena_size = 1024

!t = memref<256xf32, 3>
!m = memref<16x16xf32, 3>

// CHECK-LABEL: @fill({{.*}}arena_size = 1024
func.func @fill(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  linalg.fill ins(%x : f32) outs(%a : !t)
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @copy({{.*}}arena_size = 1024
func.func @copy(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  memref.copy %g, %a : memref<256xf32> to !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @copy_of_itself({{.*}}arena_size = 2048
func.func @copy_of_itself(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  memref.copy %a, %a : !t to !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @one_store_each({{.*}}arena_size = 1024
func.func @one_store_each(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  memref.store %x, %a[%t] : !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @too_few_threads({{.*}}arena_size = 2048
func.func @too_few_threads(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 255, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  memref.store %x, %a[%t] : !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @two_halves({{.*}}arena_size = 1024
func.func @two_halves(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c128 = arith.constant 128 : index
  %u = arith.addi %t, %c128 : index
  memref.store %x, %a[%t] : !t
  memref.store %x, %a[%u] : !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @read_between_halves({{.*}}arena_size = 1536
func.func @read_between_halves(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c128 = arith.constant 128 : index
  %u = arith.addi %t, %c128 : index
  memref.store %x, %a[%t] : !t
  %y = memref.load %a[%u] : !t
  memref.store %y, %a[%u] : !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @ragged_strided_loop({{.*}}arena_size = 1024
func.func @ragged_strided_loop(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 96, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c256 = arith.constant 256 : index
  %size = gpu.block_dim x
  scf.for %k = %t to %c256 step %size {
    memref.store %x, %a[%k] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @stride_above_block({{.*}}arena_size = 2048
func.func @stride_above_block(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c65 = arith.constant 65 : index
  %c256 = arith.constant 256 : index
  scf.for %k = %t to %c256 step %c65 {
    memref.store %x, %a[%k] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @any_block_size({{.*}}arena_size = 1024
func.func @any_block_size(%g: memref<256xf32>, %x: f32, %i: index) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c256 = arith.constant 256 : index
  %size = gpu.block_dim x
  scf.for %k = %t to %c256 step %size {
    memref.store %x, %a[%k] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @any_block_size_guarded({{.*}}arena_size = 2048
func.func @any_block_size_guarded(%g: memref<256xf32>, %x: f32, %i: index) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %size = gpu.block_dim x
  %first = arith.cmpi eq, %t, %c0 : index
  scf.for %k = %t to %c256 step %size {
    scf.if %first {
      memref.store %x, %a[%k] : !t
    }
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @unknown_block_size({{.*}}arena_size = 2048
func.func @unknown_block_size(%g: memref<256xf32>, %x: f32, %i: index) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  memref.store %x, %a[%t] : !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @guard({{.*}}arena_size = 1024
func.func @guard(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 512, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c256 = arith.constant 256 : index
  %inside = arith.cmpi ult, %t, %c256 : index
  scf.if %inside {
    memref.store %x, %a[%t] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @guard_one_short({{.*}}arena_size = 2048
func.func @guard_one_short(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 512, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c255 = arith.constant 255 : index
  %inside = arith.cmpi ult, %t, %c255 : index
  scf.if %inside {
    memref.store %x, %a[%t] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @guard_on_argument({{.*}}arena_size = 2048
func.func @guard_on_argument(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %inside = arith.cmpi ult, %t, %i : index
  scf.if %inside {
    memref.store %x, %a[%t] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @transposed({{.*}}arena_size = 1024
func.func @transposed(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %m = memref.expand_shape %a [[0, 1]] output_shape [16, 16] : !t into !m
  affine.store %x, %m[symbol(%t) mod 16, symbol(%t) floordiv 16] : !m
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @swizzled({{.*}}arena_size = 1024
func.func @swizzled(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %c4 = arith.constant 4 : index
  %row = arith.shrui %t, %c4 : index
  %u = arith.xori %t, %row : index
  memref.store %x, %a[%u] : !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @wraps_in_narrow_type({{.*}}arena_size = 2048
func.func @wraps_in_narrow_type(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %narrow = arith.index_cast %t : index to i7
  %u = arith.index_castui %narrow : i7 to index
  memref.store %x, %a[%u] : !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @vectors({{.*}}arena_size = 1024
func.func @vectors(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %u = affine.apply affine_map<()[s] -> (s * 4)>()[%t]
  %v = vector.broadcast %x : f32 to vector<4xf32>
  vector.transfer_write %v, %a[%u] {in_bounds = [true]} : vector<4xf32>, !t
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @vectors_with_gaps({{.*}}arena_size = 2048
func.func @vectors_with_gaps(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %u = affine.apply affine_map<()[s] -> (s * 4)>()[%t]
  %v = vector.broadcast %x : f32 to vector<3xf32>
  vector.store %v, %a[%u] : !t, vector<3xf32>
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @subview_per_thread({{.*}}arena_size = 1024
func.func @subview_per_thread(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %own = memref.subview %a[%t] [4] [64] : !t to memref<4xf32, strided<[64], offset: ?>, 3>
  linalg.fill ins(%x : f32) outs(%own : memref<4xf32, strided<[64], offset: ?>, 3>)
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @affine_loop({{.*}}arena_size = 1024
func.func @affine_loop(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  affine.for %k = 0 to 4 {
    affine.store %x, %a[symbol(%t) + %k * 64] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @loop_of_unknown_length({{.*}}arena_size = 2048
func.func @loop_of_unknown_length(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  affine.for %k = 0 to %i {
    affine.store %x, %a[symbol(%t) + %k * 64] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @both_arms({{.*}}arena_size = 1024
func.func @both_arms(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %inside = arith.cmpi ult, %t, %i : index
  scf.if %inside {
    affine.store %x, %a[symbol(%t)] : !t
  } else {
    affine.store %x, %a[symbol(%t)] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @arms_differ({{.*}}arena_size = 2048
func.func @arms_differ(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %inside = arith.cmpi ult, %t, %i : index
  scf.if %inside {
    affine.store %x, %a[symbol(%t)] : !t
  } else {
    affine.store %x, %a[255 - symbol(%t)] : !t
  }
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @delinearized({{.*}}arena_size = 1024
func.func @delinearized(%g: memref<256xf32>, %x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 256, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  memref.store %x, %b[%i] : !t
  %at:2 = affine.delinearize_index %t into (8, 32) : index, index
  %u = affine.linearize_index [%at#1, %at#0] by (32, 8) : index
  memref.store %x, %a[%u] : !t
  smem.keep_alive %a : !t
  return
}

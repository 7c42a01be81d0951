// An overwrite need not cover the bytes that nothing reads. Each kernel writes
// %a, then %b, then %a again, and reads %a. The two share exactly if that
// second write is complete. The verifier must refuse all other kernels once
// their buffers overlap.

// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s %{plan} --mlir-print-debuginfo \
// RUN:   | sed 's/smem.offset = [0-9]*/smem.offset = 0/' \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG

!t = memref<8x9xf32, 3>
!view = memref<8x8xf32, strided<[9, 1]>, 3>

// CHECK-LABEL: @through_view({{.*}}arena_size = 288
func.func @through_view(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %v = memref.load %view[%i, %i] : !view
  return
}

// CHECK-LABEL: @known_indices({{.*}}arena_size = 288
func.func @known_indices(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %v = memref.load %a[%k, %r] : !t
  return
}

// CHECK-LABEL: @guarded({{.*}}arena_size = 288
func.func @guarded(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %inside = arith.cmpi ult, %t, %c8 : index
  scf.if %inside {
    %v = memref.load %a[%c0, %t] : !t
  }
  return
}

// CHECK-LABEL: @guarded_one_more({{.*}}arena_size = 576
// WRONG-DAG: loc("guarded_one_more"){{.*}}may have overwritten
func.func @guarded_one_more(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %inside = arith.cmpi ule, %t, %c8 : index
  scf.if %inside {
    %v = memref.load %a[%c0, %t] : !t loc("guarded_one_more")
  }
  return
}

// CHECK-LABEL: @reads_padding({{.*}}arena_size = 576
// WRONG-DAG: loc("reads_padding"){{.*}}may have overwritten
func.func @reads_padding(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %v = memref.load %a[%r, %c8] : !t loc("reads_padding")
  return
}

// CHECK-LABEL: @reads_anywhere({{.*}}arena_size = 576
// WRONG-DAG: loc("reads_anywhere"){{.*}}may have overwritten
func.func @reads_anywhere(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %j = arith.addi %i, %t : index
  %v = memref.load %a[%i, %j] : !t loc("reads_anywhere")
  return
}

// CHECK-LABEL: @vector_past_the_row({{.*}}arena_size = 576
// WRONG-DAG: loc("vector_past_the_row"){{.*}}may have overwritten
func.func @vector_past_the_row(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c6 = arith.constant 6 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %v = vector.load %view[%r, %c6] : !view, vector<4xf32> loc("vector_past_the_row")
  return
}

// CHECK-LABEL: @vector_anywhere({{.*}}arena_size = 576
// WRONG-DAG: loc("vector_anywhere"){{.*}}may have overwritten
func.func @vector_anywhere(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  %view = memref.subview %a[0, 0] [8, 8] [1, 1] : !t to !view
  memref.store %x, %view[%r, %k] : !view
  gpu.barrier
  %v = vector.load %view[%i, %i] : !view, vector<4xf32> loc("vector_anywhere")
  return
}

// CHECK-LABEL: @any_block({{.*}}arena_size = 576
// WRONG-DAG: loc("any_block"){{.*}}may have overwritten
func.func @any_block(%x: f32, %i: index)
    attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  memref.store %x, %a[%c0, %c0] : !t
  gpu.barrier
  %v = memref.load %a[%c0, %t] : !t loc("any_block")
  return
}

// CHECK-LABEL: @any_row({{.*}}arena_size = 288
func.func @any_row(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  memref.store %x, %a[%r, %k] : !t
  gpu.barrier
  %v = memref.load %a[%i, %r] : !t
  return
}

// CHECK-LABEL: @any_column({{.*}}arena_size = 576
// WRONG-DAG: loc("any_column"){{.*}}may have overwritten
func.func @any_column(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %r, %k = affine.delinearize_index %t into (8, 8) : index, index
  memref.store %x, %a[%r, %k] : !t
  gpu.barrier
  %v = memref.load %a[%r, %i] : !t loc("any_column")
  return
}

// The iterations of a parallel loop count together. Each kernel writes %a, then
// %b, then %a again, and reads %a. The two share exactly if that second write
// is complete. The verifier must refuse all other kernels once their buffers
// overlap.

// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s %{plan} --mlir-print-debuginfo \
// RUN:   | sed 's/smem.offset = [0-9]*/smem.offset = 0/' \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG

!t = memref<8x8xf32, 3>

// CHECK-LABEL: @threads({{.*}}arena_size = 256
func.func @threads(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.forall (%r, %k) in (8, 8) {
    memref.store %x, %a[%r, %k] : !t
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @one_column_less({{.*}}arena_size = 512
// WRONG-DAG: loc("one_column_less"){{.*}}may have overwritten
func.func @one_column_less(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.forall (%r, %k) in (8, 7) {
    memref.store %x, %a[%r, %k] : !t
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  gpu.barrier
  smem.keep_alive %a : !t loc("one_column_less")
  return
}

// CHECK-LABEL: @unmapped({{.*}}arena_size = 256
func.func @unmapped(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.forall (%r, %k) in (8, 8) {
    memref.store %x, %a[%r, %k] : !t
  }
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @nested({{.*}}arena_size = 256
func.func @nested(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.forall (%r) in (8) {
    scf.forall (%k) in (8) {
      memref.store %x, %a[%r, %k] : !t
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.thread<y>]}
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @diagonal({{.*}}arena_size = 512
// WRONG-DAG: loc("diagonal"){{.*}}may have overwritten
func.func @diagonal(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.forall (%r) in (8) {
    scf.forall (%k) in (8) {
      memref.store %x, %a[%r, %k] : !t
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.thread<x>]}
  gpu.barrier
  smem.keep_alive %a : !t loc("diagonal")
  return
}

// CHECK-LABEL: @some_threads_arrive({{.*}}arena_size = 512
// WRONG-DAG: loc("some_threads_arrive"){{.*}}may have overwritten
func.func @some_threads_arrive(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %c4 = arith.constant 4 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %some = arith.cmpi ult, %t, %c4 : index
  scf.if %some {
    scf.forall (%r, %k) in (8, 8) {
      memref.store %x, %a[%r, %k] : !t
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  }
  gpu.barrier
  smem.keep_alive %a : !t loc("some_threads_arrive")
  return
}

// CHECK-LABEL: @thread_id_inside({{.*}}arena_size = 512
// WRONG-DAG: loc("thread_id_inside"){{.*}}may have overwritten
func.func @thread_id_inside(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.forall (%r) in (8) {
    memref.store %x, %a[%r, %t] : !t
  } {mapping = [#gpu.thread<x>]}
  gpu.barrier
  smem.keep_alive %a : !t loc("thread_id_inside")
  return
}

// CHECK-LABEL: @parallel({{.*}}arena_size = 256
func.func @parallel(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.parallel (%r, %k) = (%c0, %c0) to (%c8, %c8) step (%c1, %c1) {
    memref.store %x, %a[%r, %k] : !t
  } {mapping = [#gpu.loop_dim_map<processor = thread_y, map = (d0) -> (d0), bound = (d0) -> (d0)>,
                #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @parallel_over_blocks({{.*}}arena_size = 512
// WRONG-DAG: loc("parallel_over_blocks"){{.*}}may have overwritten
func.func @parallel_over_blocks(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 8, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  scf.parallel (%r, %k) = (%c0, %c0) to (%c8, %c8) step (%c1, %c1) {
    memref.store %x, %a[%r, %k] : !t
  } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>,
                #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  gpu.barrier
  smem.keep_alive %a : !t loc("parallel_over_blocks")
  return
}

// CHECK-LABEL: @affine({{.*}}arena_size = 256
func.func @affine(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  affine.parallel (%r, %k) = (0, 0) to (8, 8) {
    affine.store %x, %a[%r, %k] : !t
  }
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @affine_with_gaps({{.*}}arena_size = 512
// WRONG-DAG: loc("affine_with_gaps"){{.*}}may have overwritten
func.func @affine_with_gaps(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  affine.parallel (%r, %k) = (0, 0) to (8, 8) step (1, 2) {
    affine.store %x, %a[%r, %k] : !t
  }
  gpu.barrier
  smem.keep_alive %a : !t loc("affine_with_gaps")
  return
}

// A call overwrites an argument that its callee fills first. Each kernel writes
// %a, then %b, then %a again, and reads %a. The two share exactly if that
// second write is complete. The verifier must refuse all other kernels once
// their buffers overlap.

// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s %{plan} --mlir-print-debuginfo \
// RUN:   | sed 's/smem.offset = [0-9]*/smem.offset = 0/' \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG

!t = memref<64xf32, 3>
!bytes = memref<256xi8, 3>
!row = memref<8xf32, 3>

func.func private @fill(%x: f32, %to: !t) {
  %t = gpu.thread_id x
  memref.store %x, %to[%t] : !t
  return
}

func.func private @fill_and_read(%x: f32, %to: !t) {
  %t = gpu.thread_id x
  memref.store %x, %to[%t] : !t
  gpu.barrier
  smem.keep_alive %to : !t
  return
}

func.func private @read_and_fill(%x: f32, %to: !t) {
  %t = gpu.thread_id x
  smem.keep_alive %to : !t
  gpu.barrier
  memref.store %x, %to[%t] : !t
  return
}

func.func private @read_other(%x: f32, %from: !t, %to: !t) {
  %t = gpu.thread_id x
  smem.keep_alive %from : !t
  gpu.barrier
  memref.store %x, %to[%t] : !t
  return
}

func.func private @fill_if(%x: f32, %flag: i1, %to: !t) {
  %t = gpu.thread_id x
  scf.if %flag {
    memref.store %x, %to[%t] : !t
  }
  return
}

func.func private @pass_on(%x: f32, %to: !t) {
  func.call @fill(%x, %to) : (f32, !t) -> ()
  return
}

func.func private @fill_half(%x: f32, %to: !t) {
  %t = gpu.thread_id x
  memref.store %x, %to[%t] : !t
  return
}

func.func private @fill_for_some(%x: f32, %to: !t) {
  %t = gpu.thread_id x
  memref.store %x, %to[%t] : !t
  return
}

func.func private @fill_row(%x: f32, %to: !row) {
  %t = gpu.thread_id x
  memref.store %x, %to[%t] : !row
  return
}

// CHECK-LABEL: @filled({{.*}}arena_size = 256
func.func @filled(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  func.call @fill(%x, %a) : (f32, !t) -> ()
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @filled_and_read({{.*}}arena_size = 256
func.func @filled_and_read(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  func.call @fill_and_read(%x, %a) : (f32, !t) -> ()
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @filled_by_next_callee({{.*}}arena_size = 256
func.func @filled_by_next_callee(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  func.call @pass_on(%x, %a) : (f32, !t) -> ()
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @read_first({{.*}}arena_size = 512
// WRONG-DAG: loc("read_first"){{.*}}may have overwritten
func.func @read_first(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  func.call @read_and_fill(%x, %a) : (f32, !t) -> () loc("read_first")
  gpu.barrier
  gpu.barrier
  return
}

// CHECK-LABEL: @read_as_other_argument({{.*}}arena_size = 512
// WRONG-DAG: loc("read_as_other_argument"){{.*}}may have overwritten
func.func @read_as_other_argument(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  func.call @read_other(%x, %a, %a) : (f32, !t, !t) -> () loc("read_as_other_argument")
  gpu.barrier
  gpu.barrier
  return
}

// CHECK-LABEL: @filled_on_one_path({{.*}}arena_size = 512
// WRONG-DAG: loc("filled_on_one_path"){{.*}}may have overwritten
func.func @filled_on_one_path(%x: f32, %i: index, %flag: i1)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  func.call @fill_if(%x, %flag, %a) : (f32, i1, !t) -> ()
  gpu.barrier
  smem.keep_alive %a : !t loc("filled_on_one_path")
  return
}

// CHECK-LABEL: @half_filled({{.*}}arena_size = 512
// WRONG-DAG: loc("half_filled"){{.*}}may have overwritten
func.func @half_filled(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 32, 1, 1>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  func.call @fill_half(%x, %a) : (f32, !t) -> ()
  gpu.barrier
  smem.keep_alive %a : !t loc("half_filled")
  return
}

// CHECK-LABEL: @called_by_some({{.*}}arena_size = 512
// WRONG-DAG: loc("called_by_some"){{.*}}may have overwritten
func.func @called_by_some(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c32 = arith.constant 32 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %some = arith.cmpi ult, %t, %c32 : index
  scf.if %some {
    func.call @fill_for_some(%x, %a) : (f32, !t) -> ()
  }
  gpu.barrier
  smem.keep_alive %a : !t loc("called_by_some")
  return
}

// CHECK-LABEL: @row_of_each_thread({{.*}}arena_size = 512
// WRONG-DAG: loc("row_of_each_thread"){{.*}}may have overwritten
func.func @row_of_each_thread(%x: f32, %i: index, %byte: i8)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 8, 1, 1>} {
  %c32 = arith.constant 32 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !bytes
  %b = memref.alloc() : !bytes
  memref.store %byte, %a[%i] : !bytes
  gpu.barrier
  memref.store %byte, %b[%i] : !bytes
  gpu.barrier
  %shift = arith.muli %t, %c32 : index
  %row = memref.view %a[%shift][] : !bytes to !row
  func.call @fill_row(%x, %row) : (f32, !row) -> ()
  gpu.barrier
  smem.keep_alive %a : !bytes loc("row_of_each_thread")
  return
}

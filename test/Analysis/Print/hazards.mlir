// RUN: smem-opt %s --smem-print-analysis=of=hazards --verify-diagnostics -o /dev/null

!tile = memref<64xf32, 3>

func.func @write_after_read(%i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  memref.store %x, %a[%i] : !tile
  gpu.barrier
  // expected-note @below {{the earlier read}}
  %v = memref.load %a[%i] : !tile
  // expected-remark @below {{write after read with no barrier: %b reuses bytes [0, 256) of %a}}
  // expected-remark @below {{smem-insert-barriers would add a barrier before this op}}
  memref.store %v, %b[%i] : !tile
  return
}

// expected-remark @below {{no hazards}}
func.func @authors_barrier(%i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  memref.store %x, %a[%i] : !tile
  gpu.barrier
  memref.store %x, %b[%i] : !tile
  return
}

// Each byte stays with one thread.
// expected-remark @below {{no hazards}}
func.func @same_thread(%x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !tile
  memref.store %x, %a[%t] : !tile
  memref.store %x, %b[%t] : !tile
  return
}

func.func @next_instance(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %a = memref.alloc() : !tile
    // expected-remark @below {{write after read with no barrier: %a reuses the bytes of its last instance}}
    // expected-remark @below {{smem-insert-barriers would add a barrier before this op}}
    memref.store %x, %a[%i] : !tile
    gpu.barrier
    // expected-note @below {{the earlier read}}
    %v = memref.load %a[%n] : !tile
  }
  return
}

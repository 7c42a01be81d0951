// RUN: not smem-opt %s --split-input-file --smem-verify 2>&1 | FileCheck %s

!tile = memref<16xf32, 3>

// The threads that skip the arm keep the instance of the trip before.
func.func @bypassed_instance(%v: f32, %i: index, %n: index, %out: memref<16xf32>)
    attributes {gpu.kernel, smem.arena_size = 192, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %t = gpu.thread_id x
  %some = arith.cmpi ult, %t, %i : index
  %a = memref.alloc() {smem.offset = 64, smem.size = 64} : !tile
  %last = scf.for %k = %i to %n step %n iter_args(%old = %a) -> !tile {
    %kept = scf.if %some -> !tile {
      // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'memref.alloc' takes bytes [0, 64) for some threads while others keep a buffer there
      %b = memref.alloc() {smem.offset = 0, smem.size = 64} : !tile
      memref.store %v, %b[%t] : !tile
      scf.yield %b : !tile
    } else {
      scf.yield %old : !tile
    }
    gpu.barrier
    scf.yield %kept : !tile
  }
  %x = memref.load %last[%i] : !tile
  memref.store %x, %out[%t] : memref<16xf32>
  return
}

// -----

!tile = memref<16xf32, 3>

func.func private @make() -> !tile attributes {smem.arena_size = 0} {
  %b = memref.alloc() {smem.name = "made", smem.size = 64} : !tile
  return %b : !tile
}
func.func private @pair() -> (!tile, !tile) attributes {smem.arena_size = 0} {
  %a = call @make() : () -> !tile
  %b = call @make() : () -> !tile
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'func.return' uses two buffers at once
  return %a, %b : !tile, !tile
}
func.func @two_returned() attributes {gpu.kernel, smem.arena_size = 64, smem.places = {made = 0}} {
  %a, %b = call @pair() : () -> (!tile, !tile)
  return
}

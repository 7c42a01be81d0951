// RUN: smem-opt %s --smem-print-analysis=of=uniformity --verify-diagnostics -o /dev/null

!tile = memref<64xf32, 3>

// expected-remark @below {{all threads start this function together}}
func.func @branches(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{the result may differ between threads}}
  // expected-note @below {{because this value may differ between threads}}
  %t = gpu.thread_id x
  %y = gpu.thread_id y
  %all = arith.cmpi ult, %y, %n : index
  // expected-remark @below {{the result may differ between threads}}
  %some = arith.cmpi ult, %t, %n : index
  // expected-remark @below {{uniform: all threads take the same path}}
  scf.if %all {
    memref.store %x, %a[%t] : !tile
  }
  // expected-remark @below {{divergent: threads may take different paths}}
  %chosen = scf.if %some -> index {
    // expected-remark @below {{in divergent code}}
    memref.store %x, %a[%t] : !tile
    scf.yield %n : index
  } else {
    scf.yield %y : index
  }
  // expected-remark @below {{the result may differ between threads}}
  %derived = arith.addi %chosen, %n : index
  gpu.barrier
  return
}

// expected-remark @below {{all threads start this function together}}
func.func @reconverges(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{the result may differ between threads}}
  // expected-note @below {{because this value may differ between threads}}
  %t = gpu.thread_id x
  // expected-remark @below {{the result may differ between threads}}
  %some = arith.cmpi ult, %t, %n : index
  // expected-remark @below {{divergent: threads may take different paths}}
  cf.cond_br %some, ^arm, ^join
^arm:
  // expected-remark @below {{in divergent code}}
  memref.store %x, %a[%t] : !tile
  cf.br ^join
^join:
  memref.store %x, %a[%t] : !tile
  return
}

// expected-remark @below {{all threads start this function together}}
func.func @early_exit(%n: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{the result may differ between threads}}
  // expected-note @below {{because this value may differ between threads}}
  %t = gpu.thread_id x
  // expected-remark @below {{the result may differ between threads}}
  %some = arith.cmpi ult, %t, %n : index
  // expected-remark @below {{divergent: threads may take different paths}}
  cf.cond_br %some, ^exit, ^rest
^exit:
  return
^rest:
  // expected-remark @below {{in divergent code}}
  memref.store %x, %a[%t] : !tile
  return
}

func.func private @opaque()

// One unknown call may wait for a signal that the next one gives.
// expected-remark @below {{all threads start this function together}}
func.func @waiting(%i: index, %x: f32) attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %a = memref.alloc() : !tile
  // expected-remark @below {{some threads may still be waiting, so this counts as divergent code}}
  call @opaque() : () -> ()
  // expected-remark @below {{some threads may still be waiting, so this counts as divergent code}}
  memref.store %x, %a[%i] : !tile
  // expected-remark @below {{some threads may still be waiting, so this counts as divergent code}}
  call @opaque() : () -> ()
  memref.store %x, %a[%i] : !tile
  return
}

// A region that holds only arithmetic is no branch.
// expected-remark @below {{all threads start this function together}}
func.func @no_branch(%x: f32) attributes {gpu.kernel} {
  %a = memref.alloc() : !tile
  linalg.fill ins(%x : f32) outs(%a : !tile)
  return
}

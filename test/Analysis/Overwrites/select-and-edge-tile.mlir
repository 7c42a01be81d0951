// A read through a select keeps an edge tile alive only where it may follow.

// RUN: smem-opt %s --smem-allocate --smem-insert-barriers --smem-verify | FileCheck %s
// CHECK: smem.arena_size = 512

// RUN: sed 's|^  // LATE||' %s \
// RUN:   | smem-opt --smem-allocate --smem-insert-barriers --smem-verify > %t
// RUN: FileCheck %s --check-prefix=APART < %t
// APART: smem.arena_size = 1024

// RUN: sed -E 's|offset = [0-9]+( : i64, smem.size = 512)|offset = 0\1|; s|offset = 512|offset = 0|; s|offset = 768|offset = 256|' %t \
// RUN:   | not smem-opt --smem-insert-barriers --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG
// WRONG: error: {{.*}}may have overwritten

!row = memref<64xf32, 3>

func.func @kernel(%x: f32, %n: index, %flag: i1)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  memref.store %x, %a[%t] : !row
  memref.store %x, %b[%t] : !row
  %either = arith.select %flag, %a, %b : !row
  %first = memref.load %either[%t] : !row
  %between = memref.alloc() : memref<128xf32, 3>
  memref.store %x, %between[%t] : memref<128xf32, 3>
  %inside = arith.cmpi slt, %t, %n : index
  scf.if %inside {
    memref.store %x, %a[%t] : !row
  }
  scf.if %inside {
    %second = memref.load %a[%t] : !row
  }
  // LATE %late = memref.load %either[%t] : !row
  return
}

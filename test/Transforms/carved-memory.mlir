// RUN: smem-opt --split-input-file --smem-allocate=target=sm_90 --smem-insert-barriers \
// RUN:   --smem-verify %s -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: smem-opt --split-input-file --smem-allocate=target=sm_90 %t.mlir | diff - %t.mlir
// RUN: smem-opt --split-input-file --smem-lower %t.mlir | FileCheck %s --check-prefix=LOWERED
// RUN: smem-opt --split-input-file --smem-report %s -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NOTE

// Two views that are never needed together share, after a barrier.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 256 :
// CHECK: memref.alloc() {{.*}}smem.carved = array<i64: 0, 256>, smem.offset = 0
// CHECK-NOT: gpu.dynamic_shared_memory
// CHECK: gpu.barrier {smem.inserted}
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// Views with one element in common stay together, and nothing is gained.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c252 = arith.constant 252 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c252][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    gpu.barrier
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// The first view is read again.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    %late = memref.load %a[%m] : !row
    memref.store %late, %io[%m] : memref<64xf32>
    gpu.return
  }
}

// -----

// The contents of dynamic memory last from one iteration to the next.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    scf.for %i = %c0 to %n step %c1 {
      %again = gpu.dynamic_shared_memory : !pool
      %a = memref.view %again[%c0][] : !pool to !row
      %b = memref.view %again[%c256][] : !pool to !row
      %old = memref.load %a[%t] : !row
      memref.store %old, %a[%t] : !row
      memref.store %x, %b[%t] : !row
      gpu.barrier
      %b_read = memref.load %b[%m] : !row
      memref.store %b_read, %io[%t] : memref<64xf32>
      gpu.barrier
    }
    gpu.return
  }
}

// -----

// A ring is one piece.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 768 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %c768 = arith.constant 768 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    scf.for %i = %c0 to %n step %c1 {
      %slot = arith.remui %i, %c3 : index
      %shift = arith.muli %slot, %c256 : index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %a_read = memref.load %a[%m] : !row
      memref.store %a_read, %io[%t] : memref<64xf32>
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// This ring has one slot more, which is the other view.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %c768 = arith.constant 768 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    scf.for %i = %c0 to %n step %c1 {
      %slot = arith.remui %i, %c4 : index
      %shift = arith.muli %slot, %c256 : index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %a_read = memref.load %a[%m] : !row
      memref.store %a_read, %io[%t] : memref<64xf32>
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// The loop carries the slot.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 768 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %c768 = arith.constant 768 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    scf.for %i = %c0 to %n step %c1 iter_args(%slot = %c0) -> index {
      %shift = arith.muli %slot, %c256 : index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %a_read = memref.load %a[%m] : !row
      memref.store %a_read, %io[%t] : memref<64xf32>
      gpu.barrier
      %more = arith.addi %slot, %c1 : index
      %wraps = arith.cmpi eq, %more, %c3 : index
      %next = arith.select %wraps, %c0, %more : index
      scf.yield %next : index
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// This counter wraps one slot later.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %c768 = arith.constant 768 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    scf.for %i = %c0 to %n step %c1 iter_args(%slot = %c0) -> index {
      %shift = arith.muli %slot, %c256 : index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %a_read = memref.load %a[%m] : !row
      memref.store %a_read, %io[%t] : memref<64xf32>
      gpu.barrier
      %more = arith.addi %slot, %c1 : index
      %wraps = arith.cmpi eq, %more, %c4 : index
      %next = arith.select %wraps, %c0, %more : index
      scf.yield %next : index
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// The slot is the variable of a loop.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 768 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %c768 = arith.constant 768 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    scf.for %slot = %c0 to %c3 step %c1 {
      %shift = arith.muli %slot, %c256 : index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %a_read = memref.load %a[%m] : !row
      memref.store %a_read, %io[%t] : memref<64xf32>
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// That loop has no bound.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
// NOTE: note {{.*}}because memref.view in line {{[0-9]+}} may reach any of its bytes
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %c768 = arith.constant 768 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    scf.for %slot = %c0 to %n step %c1 {
      %shift = arith.muli %slot, %c256 : index
      %a = memref.view %pool[%shift][] : !pool to !row
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %a_read = memref.load %a[%m] : !row
      memref.store %a_read, %io[%t] : memref<64xf32>
      gpu.barrier
    }
    %b = memref.view %pool[%c768][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// A piece keeps the alignment of a view that is not its first.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 272 :
// CHECK: memref.alloc() {alignment = 16 : i64, smem.carved = array<i64: 0, 1008>
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c1020 = arith.constant 1020 : index
    %c1024 = arith.constant 1024 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    %b = memref.view %pool[%c1020][] : !pool to !row
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.barrier
    %d = memref.view %pool[%c1024][] : !pool to !row
    memref.store %x, %d[%t] : !row
    gpu.barrier
    %d_read = memref.load %d[%m] : !row
    memref.store %d_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// An allocation of bytes.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 256 :
// CHECK-COUNT-2: memref.dealloc
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<512xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = memref.alloc() : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    memref.dealloc %pool : !pool
    gpu.return
  }
}

// -----

// An attribution.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 256 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<512xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) workgroup(%pool: !pool) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// A global.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 256 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<512xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  memref.global "private" @bytes : !pool
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = memref.get_global @bytes : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// A pinned buffer stays whole.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 512 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<512xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = memref.alloc() {smem.pinned_offset = 0} : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// A global of size 0 overlays the dynamic memory, here both views.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  memref.global @zero : memref<0xf32, 3>
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.barrier
    %zero = memref.get_global @zero : memref<0xf32, 3>
    %both = memref.reinterpret_cast %zero to offset: [0], sizes: [65], strides: [1]
        : memref<0xf32, 3> to memref<65xf32, 3>
    %last = memref.load %both[%t] : memref<65xf32, 3>
    gpu.return
  }
}

// -----

// A view may be passed to a callee.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 256 :
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  func.func private @peek(%row: !row, %i: index) {
    %v = memref.load %row[%i] : !row
    return
  }
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    func.call @peek(%a, %t) : (!row, index) -> ()
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// This callee widens it.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
// NOTE: note {{.*}}memref.reinterpret_cast {{.*}} may reach beyond a view of it
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  func.func private @peek(%row: !row) {
    %wide = memref.reinterpret_cast %row to offset: [0], sizes: [128], strides: [1]
        : !row to memref<128xf32, #gpu.address_space<workgroup>>
    return
  }
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    func.call @peek(%a) : (!row) -> ()
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// An address escapes. The report still counts what the views reach.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
// NOTE: beside them {{ *}}512 for gpu.dynamic_shared_memory
// NOTE: note {{.*}}lets the address of a view escape
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    %address = memref.extract_aligned_pointer_as_index %a : !row -> index
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// A callee takes the dynamic memory too.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
// NOTE: note {{.*}}takes it outside a kernel
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  func.func private @take() {
    %own = gpu.dynamic_shared_memory : !pool
    return
  }
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    func.call @take() : () -> ()
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// A launch no longer passes what a static arena holds.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 256 :
// CHECK: gpu.launch_func
// CHECK-NOT: dynamic_shared_memory_size
// CHECK: return
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %b = memref.view %pool[%c256][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}
func.func @host(%io: memref<64xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %bytes = arith.constant 512 : i32
  gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
      dynamic_shared_memory_size %bytes args(%io : memref<64xf32>, %c1 : index)
  return
}
}

// -----

// With a static arena, an outside launcher would exceed 48 KiB.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 0 :
// CHECK-NOT: smem.carved
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c20480 = arith.constant 20480 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %all_a = memref.view %pool[%c0][] : !pool to memref<20480xi8, #gpu.address_space<workgroup>>
    %all_b = memref.view %pool[%c20480][] : !pool to memref<20480xi8, #gpu.address_space<workgroup>>
    %b = memref.view %pool[%c20480][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// This arena is dynamic, and lies within what an outside launcher passes.
// CHECK-LABEL: gpu.func @k
// CHECK-SAME: smem.arena_size = 65536 :
// LOWERED: arith.constant 65536 : i32
!row = memref<64xf32, #gpu.address_space<workgroup>>
!pool = memref<?xi8, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @k(%io: memref<64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %c65536 = arith.constant 65536 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %x = memref.load %io[%t] : memref<64xf32>
    %pool = gpu.dynamic_shared_memory : !pool
    %a = memref.view %pool[%c0][] : !pool to !row
    %all_a = memref.view %pool[%c0][] : !pool to memref<65536xi8, #gpu.address_space<workgroup>>
    %all_b = memref.view %pool[%c65536][] : !pool to memref<65536xi8, #gpu.address_space<workgroup>>
    %b = memref.view %pool[%c65536][] : !pool to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %a_read = memref.load %a[%m] : !row
    memref.store %a_read, %io[%t] : memref<64xf32>
    memref.store %x, %b[%t] : !row
    gpu.barrier
    %b_read = memref.load %b[%m] : !row
    memref.store %b_read, %io[%t] : memref<64xf32>
    gpu.return
  }
}
func.func @host(%io: memref<64xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %bytes = arith.constant 131072 : i32
  gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
      dynamic_shared_memory_size %bytes args(%io : memref<64xf32>, %c1 : index)
  return
}
}

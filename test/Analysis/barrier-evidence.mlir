// The author's barriers show that a branch on a value from memory is uniform.
// Two buffers share the bytes of one only in uniform code.
// RUN: smem-opt %s --split-input-file --smem-allocate | FileCheck %s

// A barrier in one arm is enough for both.
// CHECK-LABEL: func @other_arm(
// CHECK-SAME: smem.arena_size = 256
func.func @other_arm(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  scf.if %c {
    gpu.barrier
  } else {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
  }
  return
}

// -----

// Both arms of the inner branch have one.
// CHECK-LABEL: func @every_path(
// CHECK-SAME: smem.arena_size = 256
func.func @every_path(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    scf.if %flag {
      gpu.barrier
    } else {
      gpu.barrier
    }
  }
  return
}

// -----

// The callee has one on every path.
// CHECK-LABEL: func @in_callee(
// CHECK-SAME: smem.arena_size = 256
func.func private @sync() {
  gpu.barrier
  return
}
func.func @in_callee(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    func.call @sync() : () -> ()
  }
  return
}

// -----

// A thread that goes round again meets the barrier.
// CHECK-LABEL: func @while_loop(
// CHECK-SAME: smem.arena_size = 256
func.func @while_loop(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  scf.while : () -> () {
    gpu.barrier
    scf.condition(%c)
  } do {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    scf.yield
  }
  return
}

// -----

// The same holds for blocks and branches.
// CHECK-LABEL: func @blocks(
// CHECK-SAME: smem.arena_size = 256
func.func @blocks(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  cf.cond_br %c, ^arm, ^join
^arm:
  memref.store %v, %a[%t] : memref<64xi32, 3>
  memref.store %v, %b[%t] : memref<64xi32, 3>
  gpu.barrier
  cf.br ^join
^join:
  return
}

// -----

// All threads get the same result from a reduction.
// CHECK-LABEL: func @reduction(
// CHECK-SAME: smem.arena_size = 256
func.func @reduction(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %all = gpu.all_reduce or %v uniform {} : (i32) -> i32
  %any = arith.trunci %all : i32 to i1
  scf.if %any {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
  }
  return
}

// -----

// Only the upper bound was in doubt, so the variable is uniform.
// CHECK-LABEL: func @same_count(
// CHECK-SAME: smem.arena_size = 256
func.func @same_count(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  scf.for %i = %c4 to %v step %c1 : i32 {
    gpu.barrier
    %odd = arith.trunci %i : i32 to i1
    scf.if %odd {
      memref.store %v, %a[%t] : memref<64xi32, 3>
      memref.store %v, %b[%t] : memref<64xi32, 3>
    }
  }
  return
}

// -----

// The threads make the same trips, but each counts from its own start.
// CHECK-LABEL: func @own_count(
// CHECK-SAME: smem.arena_size = 512
func.func @own_count(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %end = arith.addi %v, %c4 : i32
  scf.for %i = %v to %end step %c1 : i32 {
    gpu.barrier
    %odd = arith.trunci %i : i32 to i1
    scf.if %odd {
      memref.store %v, %a[%t] : memref<64xi32, 3>
      memref.store %v, %b[%t] : memref<64xi32, 3>
    }
  }
  return
}

// -----

// The barrier may never be reached.
// CHECK-LABEL: func @nested(
// CHECK-SAME: smem.arena_size = 512
func.func @nested(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    scf.if %flag {
      gpu.barrier
    }
  }
  return
}

// -----

// The loop may have no iterations.
// CHECK-LABEL: func @skipped_loop(
// CHECK-SAME: smem.arena_size = 512
func.func @skipped_loop(%in: memref<64xi32>, %n: index) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %c1 = arith.constant 1 : index
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    scf.for %i = %c1 to %n step %c1 {
      gpu.barrier
    }
  }
  return
}

// -----

// An inserted barrier shows nothing.
// CHECK-LABEL: func @inserted(
// CHECK-SAME: smem.arena_size = 512
func.func @inserted(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    gpu.barrier {smem.inserted}
  }
  return
}

// -----

// The threads of both arms may meet at the one barrier.
// CHECK-LABEL: func @shared_barrier(
// CHECK-SAME: smem.arena_size = 512
func.func @shared_barrier(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  cf.cond_br %c, ^left, ^right
^left:
  memref.store %v, %a[%t] : memref<64xi32, 3>
  memref.store %v, %b[%t] : memref<64xi32, 3>
  cf.br ^sync
^right:
  cf.cond_br %flag, ^sync, ^join
^sync:
  gpu.barrier
  cf.br ^join
^join:
  return
}

// -----

// Two arms have no barrier to tell them apart.
// CHECK-LABEL: func @three_arms(
// CHECK-SAME: smem.arena_size = 512
func.func @three_arms(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %n = arith.index_cast %v : i32 to index
  scf.index_switch %n
  case 0 {
    gpu.barrier
    scf.yield
  }
  case 1 {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    scf.yield
  }
  default {
  }
  return
}

// -----

// The threads end before the barrier.
// CHECK-LABEL: func @exits(
// CHECK-SAME: smem.arena_size = 512
func.func @exits(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    nvvm.exit
    gpu.barrier
  }
  return
}

// -----

// A role that comes from a thread's id stays divergent.
// CHECK-LABEL: func @role(
// CHECK-SAME: smem.arena_size = 512
func.func @role(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %warp = gpu.subgroup_id : index
  %odd = arith.index_cast %warp : index to i1
  %both = arith.andi %odd, %c : i1
  scf.if %both {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    gpu.barrier
  }
  return
}

// -----

// So does one that comes from a branch on that id.
// CHECK-LABEL: func @chosen_role(
// CHECK-SAME: smem.arena_size = 512
func.func @chosen_role(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %odd = arith.index_cast %t : index to i1
  %role = scf.if %odd -> i1 {
    scf.yield %c : i1
  } else {
    scf.yield %flag : i1
  }
  scf.if %role {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    memref.store %v, %b[%t] : memref<64xi32, 3>
    gpu.barrier
  }
  return
}

// -----

// Each warp has its own entry.
// CHECK-LABEL: func @table_of_roles(
// CHECK-SAME: smem.arena_size = 512
func.func @table_of_roles(%in: memref<64xi32>, %v: i32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %c32 = arith.constant 32 : index
  %warp = arith.divui %t, %c32 : index
  %role = memref.load %in[%warp] : memref<64xi32>
  %c = arith.trunci %role : i32 to i1
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    gpu.barrier
    memref.store %v, %b[%t] : memref<64xi32, 3>
  }
  return
}

// -----

// A thread keeps its id in its own memory.
// CHECK-LABEL: func @own_variable(
// CHECK-SAME: smem.arena_size = 512
func.func @own_variable(%in: memref<64xi32>, %v: i32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %id = arith.index_cast %t : index to i32
  %own = memref.alloca() : memref<i32>
  memref.store %id, %own[] : memref<i32>
  %role = memref.load %own[] : memref<i32>
  %c = arith.trunci %role : i32 to i1
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    gpu.barrier
    memref.store %v, %b[%t] : memref<64xi32, 3>
  }
  return
}

// -----

// Each thread draws a ticket.
// CHECK-LABEL: func @ticket(
// CHECK-SAME: smem.arena_size = 512
func.func @ticket(%in: memref<64xi32>, %v: i32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %c0 = arith.constant 0 : index
  %role = memref.atomic_rmw addi %v, %in[%c0] : (i32, memref<64xi32>) -> i32
  %c = arith.trunci %role : i32 to i1
  scf.if %c {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    gpu.barrier
    memref.store %v, %b[%t] : memref<64xi32, 3>
  }
  return
}

// -----

// All threads make four iterations.
// CHECK-LABEL: func @equal_iterations(
// CHECK-SAME: smem.arena_size = 256
func.func @equal_iterations(%in: memref<64xi32>, %v: i32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %c64 = arith.constant 64 : index
  %end = arith.constant 256 : index
  scf.for %i = %t to %end step %c64 {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    gpu.barrier
    memref.store %v, %b[%t] : memref<64xi32, 3>
  }
  return
}

// -----

// One thread makes a fifth.
// CHECK-LABEL: func @unequal_iterations(
// CHECK-SAME: smem.arena_size = 512
func.func @unequal_iterations(%in: memref<64xi32>, %v: i32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %t = gpu.thread_id x
  %a = memref.alloc() : memref<64xi32, 3>
  %b = memref.alloc() : memref<64xi32, 3>
  %c64 = arith.constant 64 : index
  %end = arith.constant 257 : index
  scf.for %i = %t to %end step %c64 {
    memref.store %v, %a[%t] : memref<64xi32, 3>
    gpu.barrier
    memref.store %v, %b[%t] : memref<64xi32, 3>
  }
  return
}

// The author's barriers show that a branch on a value from memory is uniform,
// so that a plan may have a barrier there.
// RUN: smem-opt %s --smem-verify --split-input-file --verify-diagnostics

// A barrier in one arm is enough for both.
func.func @other_arm(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  scf.if %c {
    gpu.barrier
  } else {
    gpu.barrier {smem.inserted}
  }
  return
}

// -----

// Both arms of the inner branch have one.
func.func @every_path(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  scf.if %c {
    gpu.barrier {smem.inserted}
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
func.func private @sync() {
  gpu.barrier
  return
}
func.func @in_callee(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  scf.if %c {
    gpu.barrier {smem.inserted}
    func.call @sync() : () -> ()
  }
  return
}

// -----

// A thread that goes round again meets the barrier.
func.func @while_loop(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  scf.while : () -> () {
    gpu.barrier
    scf.condition(%c)
  } do {
    gpu.barrier {smem.inserted}
    scf.yield
  }
  return
}

// -----

// The same holds for blocks and branches.
func.func @blocks(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  cf.cond_br %c, ^arm, ^join
^arm:
  gpu.barrier {smem.inserted}
  gpu.barrier
  cf.br ^join
^join:
  return
}

// -----

// All threads get the same result from a reduction.
func.func @reduction(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %all = nvvm.barrier #nvvm.reduction<or> %v -> i32
  %any = arith.trunci %all : i32 to i1
  scf.if %any {
    gpu.barrier {smem.inserted}
  }
  return
}

// -----

// Only the upper bound was in doubt, so the variable is uniform.
func.func @same_count(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  scf.for %i = %c4 to %v step %c1 : i32 {
    gpu.barrier
    %odd = arith.trunci %i : i32 to i1
    scf.if %odd {
      gpu.barrier {smem.inserted}
    }
  }
  return
}

// -----

// The threads make the same trips, but each counts from its own start.
func.func @own_count(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %end = arith.addi %v, %c4 : i32
  scf.for %i = %v to %end step %c1 : i32 {
    gpu.barrier
    %odd = arith.trunci %i : i32 to i1
    scf.if %odd {
      // expected-error @below {{barrier}}
      gpu.barrier {smem.inserted}
    }
  }
  return
}

// -----

// The barrier may never be reached.
func.func @nested(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  scf.if %c {
    // expected-error @below {{barrier}}
    gpu.barrier {smem.inserted}
    scf.if %flag {
      gpu.barrier
    }
  }
  return
}

// -----

// The loop may have no iterations.
func.func @skipped_loop(%in: memref<64xi32>, %n: index) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %c1 = arith.constant 1 : index
  scf.if %c {
    // expected-error @below {{barrier}}
    gpu.barrier {smem.inserted}
    scf.for %i = %c1 to %n step %c1 {
      gpu.barrier
    }
  }
  return
}

// -----

// An inserted barrier shows nothing.
func.func @inserted(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  scf.if %c {
    // expected-error @below {{barrier}}
    gpu.barrier {smem.inserted}
  }
  return
}

// -----

// The threads of both arms may meet at the one barrier.
func.func @shared_barrier(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  cf.cond_br %c, ^left, ^right
^left:
  // expected-error @below {{barrier}}
  gpu.barrier {smem.inserted}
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
func.func @three_arms(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %n = arith.index_cast %v : i32 to index
  scf.index_switch %n
  case 0 {
    gpu.barrier
    scf.yield
  }
  case 1 {
    // expected-error @below {{barrier}}
    gpu.barrier {smem.inserted}
    scf.yield
  }
  default {
  }
  return
}

// -----

// The threads end before the barrier.
func.func @exits(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  scf.if %c {
    // expected-error @below {{barrier}}
    gpu.barrier {smem.inserted}
    nvvm.exit
    gpu.barrier
  }
  return
}

// -----

// A role that comes from a thread's id stays divergent.
func.func @role(%in: memref<64xi32>) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %warp = gpu.subgroup_id : index
  %odd = arith.index_cast %warp : index to i1
  %both = arith.andi %odd, %c : i1
  scf.if %both {
    // expected-error @below {{barrier}}
    gpu.barrier {smem.inserted}
    gpu.barrier
  }
  return
}

// -----

// So does one that comes from a branch on that id.
func.func @chosen_role(%in: memref<64xi32>, %flag: i1) attributes {gpu.kernel} {
  %t = gpu.thread_id x
  %v = memref.load %in[%t] : memref<64xi32>
  %c = arith.trunci %v : i32 to i1
  %odd = arith.index_cast %t : index to i1
  %role = scf.if %odd -> i1 {
    scf.yield %c : i1
  } else {
    scf.yield %flag : i1
  }
  scf.if %role {
    // expected-error @below {{barrier}}
    gpu.barrier {smem.inserted}
    gpu.barrier
  }
  return
}

// Loops and branches that are known only through their interfaces. %a shares with
// %b if each round is proven to overwrite it.

// RUN: smem-foreign-opt %s %{plan} | FileCheck %s

!tile = memref<8x16xf32, 3>

// CHECK-LABEL: @loop{{.*}}arena_size = 512
func.func @loop(%n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  memref.store %x, %a[%n, %n] : !tile
  scf.for %round = %c1 to %n step %c1 {
    foreign.repeat 8 () : () -> () {
    ^bb0(%i: index):
      memref.store %x, %a[%i, %t] : !tile
      foreign.yield
    }
    gpu.barrier
    %v = memref.load %a[%n, %n] : !tile
    %b = memref.alloc() : !tile
    memref.store %v, %b[%n, %t] : !tile
  }
  return
}

// CHECK-LABEL: @one_iteration_short{{.*}}arena_size = 576
func.func @one_iteration_short(%n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  memref.store %x, %a[%n, %n] : !tile
  scf.for %round = %c1 to %n step %c1 {
    foreign.repeat 7 () : () -> () {
    ^bb0(%i: index):
      memref.store %x, %a[%i, %t] : !tile
      foreign.yield
    }
    gpu.barrier
    %v = memref.load %a[%n, %n] : !tile
    %b = memref.alloc() : !tile
    memref.store %v, %b[%n, %t] : !tile
  }
  return
}

// CHECK-LABEL: @threads_may_disagree{{.*}}arena_size = 1024
func.func @threads_may_disagree(%n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  memref.store %x, %a[%n, %n] : !tile
  scf.for %round = %c1 to %n step %c1 {
    foreign.repeat 8 () : () -> () {
    ^bb0(%i: index):
      memref.store %x, %a[%i, %t] : !tile
      foreign.yield
    } {opaque}
    gpu.barrier
    %v = memref.load %a[%n, %n] : !tile
    %b = memref.alloc() : !tile
    memref.store %v, %b[%n, %t] : !tile
  }
  return
}

// CHECK-LABEL: @guard{{.*}}arena_size = 512
func.func @guard(%n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  memref.store %x, %a[%n, %n] : !tile
  scf.for %round = %c1 to %n step %c1 {
    foreign.repeat 9 () : () -> () {
    ^bb0(%i: index):
      %skips = arith.cmpi uge, %i, %c8 : index
      foreign.unless %skips {
        memref.store %x, %a[%i, %t] : !tile
        foreign.yield
      }
      foreign.yield
    }
    gpu.barrier
    %v = memref.load %a[%n, %n] : !tile
    %b = memref.alloc() : !tile
    memref.store %v, %b[%n, %t] : !tile
  }
  return
}

// CHECK-LABEL: @opposite_guard{{.*}}arena_size = 1024
func.func @opposite_guard(%n: index, %x: f32)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 16, 1, 1>} {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !tile
  memref.store %x, %a[%n, %n] : !tile
  scf.for %round = %c1 to %n step %c1 {
    foreign.repeat 8 () : () -> () {
    ^bb0(%i: index):
      %skips = arith.cmpi ult, %i, %c8 : index
      foreign.unless %skips {
        memref.store %x, %a[%i, %t] : !tile
        foreign.yield
      }
      foreign.yield
    }
    gpu.barrier
    %v = memref.load %a[%n, %n] : !tile
    %b = memref.alloc() : !tile
    memref.store %v, %b[%n, %t] : !tile
  }
  return
}

// A plan that relies on the proof is refused where it does not hold.
// RUN: smem-foreign-opt %s %{plan} | sed 's/foreign.repeat 8/foreign.repeat 7/' \
// RUN:   | not smem-foreign-opt --smem-verify 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: smem-foreign-opt %s %{plan} | sed 's/cmpi uge/cmpi ult/' \
// RUN:   | not smem-foreign-opt --smem-verify 2>&1 | FileCheck %s --check-prefix=FAULT
// FAULT: error: {{.*}}overwritten

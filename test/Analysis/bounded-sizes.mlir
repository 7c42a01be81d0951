// A condition bounds a size in the arm that it chooses.
// RUN: smem-opt %s --split-input-file --smem-allocate --verify-diagnostics \
// RUN:   | FileCheck %s

// CHECK-LABEL: func @less(
// CHECK-SAME: smem.arena_size = 128
func.func @less(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %c = arith.cmpi slt, %n, %c128 : index
  %size = arith.select %c, %n, %c128 : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @greater(
// CHECK-SAME: smem.arena_size = 128
func.func @greater(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %c = arith.cmpi uge, %n, %c128 : index
  %size = arith.select %c, %c128, %n : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @max_of_min(
// CHECK-SAME: smem.arena_size = 128
func.func @max_of_min(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %c1 = arith.constant 1 : index
  %c = index.cmp sgt(%c128, %n)
  %min = arith.select %c, %n, %c128 : index
  %d = arith.cmpi sgt, %min, %c1 : index
  %size = arith.select %d, %min, %c1 : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @affine_max_of_min(
// CHECK-SAME: smem.arena_size = 128
func.func @affine_max_of_min(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %min = affine.min affine_map<(n) -> (n, 128)>(%n)
  %size = affine.max affine_map<(n) -> (n, 1)>(%min)
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @cast_result(
// CHECK-SAME: smem.arena_size = 128
func.func @cast_result(%n: i32) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %limit = arith.constant 128 : i32
  %c = arith.cmpi sle, %n, %limit : i32
  %min = arith.select %c, %n, %limit : i32
  %size = arith.index_cast %min : i32 to index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @cast_arm(
// CHECK-SAME: smem.arena_size = 128
func.func @cast_arm(%n: i32) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %limit = arith.constant 128 : i32
  %wide = arith.index_cast %n : i32 to index
  %c = arith.cmpi slt, %n, %limit : i32
  %size = arith.select %c, %wide, %c128 : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @branch(
// CHECK-SAME: smem.arena_size = 128
func.func @branch(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %c = arith.cmpi slt, %n, %c128 : index
  %size = scf.if %c -> index {
    scf.yield %n : index
  } else {
    scf.yield %c128 : index
  }
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// This is the greater of the two.
func.func @maximum(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %c = arith.cmpi slt, %n, %c128 : index
  %size = arith.select %c, %c128, %n : index
  // expected-error @below {{has no provable upper bound; to give it one}}
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// Only the low bits are compared.
func.func @truncated(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %limit = arith.constant 128 : i32
  %low = arith.index_cast %n : index to i32
  %c = arith.cmpi slt, %low, %limit : i32
  %size = arith.select %c, %n, %c128 : index
  // expected-error @below {{has no provable upper bound; to give it one}}
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// A negative number passes the test, and is then read as a large one.
func.func @unsigned_cast(%n: i32) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %limit = arith.constant 128 : i32
  %c = arith.cmpi slt, %n, %limit : i32
  %min = arith.select %c, %n, %limit : i32
  %size = arith.index_castui %min : i32 to index
  // expected-error @below {{has no provable upper bound; to give it one}}
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// The other half of the condition may be what holds.
func.func @either(%n: index, %flag: i1) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %c = arith.cmpi slt, %n, %c128 : index
  %any = arith.ori %c, %flag : i1
  %size = arith.select %any, %n, %c128 : index
  // expected-error @below {{has no provable upper bound; to give it one}}
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @end_less_start(
// CHECK-SAME: smem.arena_size = 128
func.func @end_less_start(%n: index, %at: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %end = arith.addi %at, %c128 : index
  %last = arith.minsi %end, %n : index
  %size = arith.subi %last, %at : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @rest_at_the_edge(
// CHECK-SAME: smem.arena_size = 128
func.func @rest_at_the_edge(%n: index, %at: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %end = arith.addi %at, %c128 : index
  %fits = arith.cmpi sle, %end, %n : index
  %rest = arith.subi %n, %at : index
  %size = arith.select %fits, %c128, %rest : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

func.func @rest_before_the_edge(%n: index, %at: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %end = arith.addi %at, %c128 : index
  %fits = arith.cmpi sgt, %end, %n : index
  %rest = arith.subi %n, %at : index
  %size = arith.select %fits, %c128, %rest : index
  // expected-error @+1 {{no provable upper bound}}
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @edge_with_halo(
// CHECK-SAME: smem.arena_size = 130
func.func @edge_with_halo(%n: i32, %at: i32) attributes {gpu.kernel} {
  %c2 = arith.constant 2 : i32
  %c128 = arith.constant 128 : i32
  %end = arith.addi %at, %c128 : i32
  %fits = arith.cmpi slt, %end, %n : i32
  %last = arith.select %fits, %end, %n : i32
  %length = arith.subi %last, %at : i32
  %wider = arith.addi %length, %c2 : i32
  %size = arith.index_cast %wider : i32 to index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @edge_of_a_constant(
// CHECK-SAME: smem.arena_size = 128
func.func @edge_of_a_constant(%n: i32, %at: i32) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %c1000 = arith.constant 1000 : index
  %block = gpu.block_id x
  %start = arith.muli %block, %c128 : index
  %end = arith.addi %start, %c128 : index
  %last = arith.minsi %end, %c1000 : index
  %size = arith.subi %last, %start : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// A negative operand is the larger one without a sign, so it bounds nothing.
// CHECK-LABEL: func @no_cap(
// CHECK-SAME: smem.arena_size = 64
func.func @no_cap(%n: index, %capped: i1) attributes {gpu.kernel} {
  %none = arith.constant -1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %cap = arith.select %capped, %c16, %none : index
  %most = arith.minui %n, %c64 : index
  %size = arith.minui %most, %cap : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// The unsigned comparison also fails below 16.
// CHECK-LABEL: func @range_check(
// CHECK-SAME: smem.arena_size = 48
func.func @range_check(%at: index) attributes {gpu.kernel} {
  %down = arith.constant -16 : index
  %c16 = arith.constant 16 : index
  %c48 = arith.constant 48 : index
  %x = arith.remui %at, %c48 : index
  %shifted = arith.addi %x, %down : index
  %within = arith.cmpi ult, %shifted, %c16 : index
  %rest = arith.subi %c48, %x : index
  %size = arith.select %within, %c16, %rest : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

func.func @unsigned_edge_of_any_start(%n: index, %at: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %end = arith.addi %at, %c128 : index
  %last = arith.minui %end, %n : index
  %size = arith.subi %last, %at : index
  // expected-error @+1 {{no provable upper bound}}
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @unsigned_edge_in_a_loop(
// CHECK-SAME: smem.arena_size = 128
func.func @unsigned_edge_in_a_loop(%n: index) attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %first = gpu.block_id x
  scf.for %at = %first to %n step %c128 {
    %end = arith.addi %at, %c128 : index
    %last = arith.minui %end, %n : index
    %size = arith.subi %last, %at : index
    %a = memref.alloc(%size) : memref<?xi8, 3>
    smem.keep_alive %a : memref<?xi8, 3>
  }
  return
}

// -----

// CHECK-LABEL: func @up_to_the_next_block(
// CHECK-SAME: smem.arena_size = 32
func.func @up_to_the_next_block(%n: index, %block: index) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %next = arith.addi %block, %c1 : index
  %start = arith.muli %block, %c32 : index
  %end = arith.muli %next, %c32 : index
  %last = arith.minsi %end, %n : index
  %length = arith.subi %last, %start : index
  %size = arith.maxsi %length, %c0 : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// The condition holds only where its arithmetic wraps around.
// CHECK-LABEL: func @hash(
// CHECK-SAME: smem.arena_size = 128
func.func @hash(%key: i32) attributes {gpu.kernel} {
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %mask = arith.constant 65535 : i32
  %factor = arith.constant 40503 : i32
  %zero = arith.constant 0 : i32
  %low = arith.andi %key, %mask : i32
  %hash = arith.muli %low, %factor : i32
  %wrapped = arith.cmpi slt, %hash, %zero : i32
  %size = arith.select %wrapped, %c128, %c32 : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// The condition holds only where its arithmetic wraps around.
// CHECK-LABEL: func @overflow_check(
// CHECK-SAME: smem.arena_size = 128
func.func @overflow_check(%key: i32) attributes {gpu.kernel} {
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %step = arith.constant 128 : i32
  %next = arith.addi %key, %step : i32
  %wrapped = arith.cmpi slt, %next, %key : i32
  %size = arith.select %wrapped, %c128, %c32 : index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @unsigned_edge_of_a_grid(
// CHECK-SAME: smem.arena_size = 128
func.func @unsigned_edge_of_a_grid(%n: i32) attributes {gpu.kernel} {
  %c7 = arith.constant 7 : i32
  %c128 = arith.constant 128 : i32
  %x = nvvm.read.ptx.sreg.ctaid.x : i32
  %width = gpu.grid_dim x
  affine.for %y = 0 to 100 {
    %row = arith.muli %y, %width : index
    %narrow = arith.index_cast %row : index to i32
    %tile = arith.addi %narrow, %x : i32
    %at = arith.shli %tile, %c7 : i32
    %end = arith.addi %at, %c128 : i32
    %last = arith.minui %end, %n : i32
    %length = arith.subi %last, %at : i32
    %size = arith.index_cast %length : i32 to index
    %a = memref.alloc(%size) : memref<?xi8, 3>
    smem.keep_alive %a : memref<?xi8, 3>
  }
  return
}

// -----

// The cast may make a large number negative.
// CHECK-LABEL: func @truncated(
// CHECK-SAME: smem.arena_size = 128
func.func @truncated(%key: i32) attributes {gpu.kernel} {
  %c32 = arith.constant 32 : i32
  %c128 = arith.constant 128 : i32
  %wide = arith.index_castui %key : i32 to index
  %narrow = arith.index_cast %wide : index to i32
  %low = arith.minsi %narrow, %c32 : i32
  %length = arith.minui %low, %c128 : i32
  %size = arith.index_cast %length : i32 to index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

// -----

// CHECK-LABEL: func @truncated_length(
// CHECK-SAME: smem.arena_size = 128
func.func @truncated_length(%key: i32, %columns: i32) attributes {gpu.kernel} {
  %c32 = arith.constant 32 : i32
  %c128 = arith.constant 128 : i32
  %wide = arith.index_castui %key : i32 to index
  %narrow = arith.index_cast %wide : index to i32
  %low = arith.minsi %narrow, %c32 : i32
  %block = nvvm.read.ptx.sreg.ctaid.x : i32
  %column = arith.remui %block, %columns : i32
  %at = arith.muli %column, %c128 : i32
  %short = arith.addi %at, %low : i32
  %long = arith.addi %at, %c128 : i32
  %end = arith.minui %short, %long : i32
  %length = arith.subi %end, %at : i32
  %size = arith.index_cast %length : i32 to index
  %a = memref.alloc(%size) : memref<?xi8, 3>
  smem.keep_alive %a : memref<?xi8, 3>
  return
}

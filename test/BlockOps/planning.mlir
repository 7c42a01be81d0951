// Each kernel asserts its own results.

// RUN: smem-opt --split-input-file %{plan} %s | FileCheck %s
// RUN: smem-opt --split-input-file %{plan} %s | smem-run --split-input-file -
// RUN: smem-opt --split-input-file --smem-pipeline %s | smem-run --split-input-file -
// RUN: smem-run --split-input-file %s

// All threads meet in a reduction, so a barrier may go before it although the
// loop is not proven uniform.
// CHECK-LABEL: @until_small
// CHECK: scf.while
// CHECK: gpu.barrier {smem.inserted}
// CHECK-NEXT: smem.reduce
#line = #smem.blocked<per_thread = [1], lanes = [32], warps = [4], order = [0]>
gpu.module @m {
  gpu.func @until_small() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %seven = arith.constant 7 : index
    %ones = arith.constant dense<1> : vector<1xindex>
    %start = smem.indices dim 0 layout #line tile [128] : vector<1xindex>
    %end:2 = scf.while (%v = %start, %trips = %zero)
        : (vector<1xindex>, index) -> (vector<1xindex>, index) {
      %max = smem.reduce %v layout #line tile [128] axis 0 : vector<1xindex> -> vector<1xindex> {
      ^bb0(%a: index, %b: index):
        %greater = arith.maxui %a, %b : index
        smem.yield %greater : index
      }
      %most = vector.extract %max[0] : index from vector<1xindex>
      %more = arith.cmpi ne, %most, %zero : index
      scf.condition(%more) %v, %trips : vector<1xindex>, index
    } do {
    ^bb0(%v: vector<1xindex>, %trips: index):
      %half = arith.shrui %v, %ones : vector<1xindex>
      %next = arith.addi %trips, %one : index
      scf.yield %half, %next : vector<1xindex>, index
    }
    %ok = arith.cmpi eq, %end#1, %seven : index
    cf.assert %ok, "trips"
    gpu.return
  }
}

// -----

// CHECK-LABEL: @promised_uniform
// CHECK: scf.for
// CHECK-NEXT: gpu.barrier {smem.inserted}
// CHECK-NEXT: gpu.all_reduce
gpu.module @m {
  gpu.func @promised_uniform() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %all = arith.constant 64 : i32
    %trips = gpu.all_reduce add %one uniform {} : (i32) -> i32
    scf.for %trip = %zero to %trips step %one : i32 {
      %sum = gpu.all_reduce add %trip uniform {} : (i32) -> i32
      %expected = arith.muli %trip, %all : i32
      %ok = arith.cmpi eq, %sum, %expected : i32
      cf.assert %ok, "sum"
    }
    gpu.return
  }
}

// -----

// Several ops need only the largest scratch among them.
// CHECK-LABEL: @several
// CHECK-SAME: smem.arena_size = 1024 :
// CHECK: smem.convert_layout {{.*}} smem.size = 1024 :
// CHECK: smem.reduce {{.*}} smem.size = 256 :
// CHECK: smem.atomic_rmw {{.*}} smem.size = 4 :
// CHECK: gpu.all_reduce
// CHECK-NEXT: smem.size = 8 :
#rows = #smem.blocked<per_thread = [1, 2], lanes = [8, 4], warps = [2, 1], order = [1, 0]>
#columns = #smem.blocked<per_thread = [2, 1], lanes = [8, 4], warps = [1, 2], order = [0, 1]>
gpu.module @m {
  gpu.func @several(%counter: memref<i32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %one = arith.constant 1 : i32
    %total = arith.constant 28 : index
    %a = smem.indices dim 1 layout #rows tile [16, 8] : vector<2xindex>
    %b = smem.convert_layout %a from #rows to #columns tile [16, 8]
        : vector<2xindex> -> vector<2xindex>
    %sums = smem.reduce %b layout #columns tile [16, 8] axis 1
        : vector<2xindex> -> vector<2xindex> {
    ^bb0(%x: index, %y: index):
      %sum = arith.addi %x, %y : index
      smem.yield %sum : index
    }
    %sum = vector.extract %sums[1] : index from vector<2xindex>
    %sum_ok = arith.cmpi eq, %sum, %total : index
    cf.assert %sum_ok, "sum"
    %ticket = smem.atomic_rmw addi %one, %counter[] : memref<i32>
    %least = gpu.all_reduce minsi %ticket {} : (i32) -> i32
    %ticket_ok = arith.cmpi eq, %least, %ticket : i32
    cf.assert %ticket_ok, "ticket"
    gpu.return
  }
}

// -----

// In a concurrent region, an op is its group's.
// CHECK-LABEL: @groups
// CHECK-SAME: smem.arena_size = 24 :
#two = #smem.blocked<per_thread = [1], lanes = [32], warps = [2], order = [0]>
#four = #smem.blocked<per_thread = [1], lanes = [32], warps = [4], order = [0]>
gpu.module @m {
  gpu.func @groups() kernel attributes {known_block_size = array<i32: 192, 1, 1>} {
    %ones = arith.constant dense<1> : vector<1xi32>
    %all = arith.constant 128 : i32
    smem.concurrent [128, 64] {
    ^bb0(%thread: index):
      %sums = smem.reduce %ones layout #four tile [128] axis 0 : vector<1xi32> -> vector<1xi32> {
      ^bb0(%x: i32, %y: i32):
        %sum = arith.addi %x, %y : i32
        smem.yield %sum : i32
      }
      %sum = vector.extract %sums[0] : i32 from vector<1xi32>
      %ok = arith.cmpi eq, %sum, %all : i32
      cf.assert %ok, "reduce"
    }, {
    ^bb0(%thread: index):
      %sums = smem.scan %ones layout #two tile [64] axis 0 : vector<1xi32> -> vector<1xi32> {
      ^bb0(%x: i32, %y: i32):
        %sum = arith.addi %x, %y : i32
        smem.yield %sum : i32
      }
      %sum = vector.extract %sums[0] : i32 from vector<1xi32>
      %count = arith.index_cast %sum : i32 to index
      %expected = affine.apply affine_map<(t) -> (t + 1)>(%thread)
      %ok = arith.cmpi eq, %count, %expected : index
      cf.assert %ok, "scan"
    }
    gpu.return
  }
}

// -----

// CHECK-LABEL: @calls
// CHECK-SAME: smem.arena_size = 8 :
// CHECK: call @count
// CHECK-NEXT: gpu.barrier {smem.inserted}
// CHECK-NEXT: call @count
#two = #smem.blocked<per_thread = [1], lanes = [32], warps = [2], order = [0]>
gpu.module @m {
  func.func private @count(%v: vector<1xi32>) -> vector<1xi32> {
    %sums = smem.reduce %v layout #two tile [64] axis 0 : vector<1xi32> -> vector<1xi32> {
    ^bb0(%x: i32, %y: i32):
      %sum = arith.addi %x, %y : i32
      smem.yield %sum : i32
    }
    return %sums : vector<1xi32>
  }
  gpu.func @calls() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %ones = arith.constant dense<1> : vector<1xi32>
    %expected = arith.constant 4096 : i32
    %once = func.call @count(%ones) : (vector<1xi32>) -> vector<1xi32>
    %twice = func.call @count(%once) : (vector<1xi32>) -> vector<1xi32>
    %sum = vector.extract %twice[0] : i32 from vector<1xi32>
    %ok = arith.cmpi eq, %sum, %expected : i32
    cf.assert %ok, "sum"
    gpu.return
  }
}

// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// Each kernel writes the transpose of a matrix, and gathers it.

// CHECK: part 0: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %tile = memref.alloc() : memref<4x4xi32, 3>
    %values = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
    %offsets = arith.constant dense<[[0, 4], [1, 5]]> : vector<2x2xi32>
    %all = arith.constant dense<true> : vector<2x2xi1>
    %none = arith.constant dense<0> : vector<2x2xi32>
    vector.transfer_write %values, %tile[%c0, %c0]
        {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (j, i)>}
        : vector<2x2xi32>, memref<4x4xi32, 3>
    %got = vector.gather %tile[%c0, %c0][%offsets], %all, %none
        : memref<4x4xi32, 3>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xi32> into vector<2x2xi32>
    %same = arith.cmpi eq, %got, %values : vector<2x2xi32>
    %flat = vector.shape_cast %same : vector<2x2xi1> to vector<4xi1>
    %ok = vector.reduction <and>, %flat : vector<4xi1> into i1
    cf.assert %ok, "values"
    gpu.return
  }
}

// -----

// CHECK: part 1: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %tile = memref.alloc() : memref<4x4xi32, 3>
    %values = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
    %offsets = arith.constant dense<[[0, 4], [1, 5]]> : vector<2x2xi32>
    %all = arith.constant dense<true> : vector<2x2xi1>
    %none = arith.constant dense<0> : vector<2x2xi32>
    vector.scatter %tile[%c0, %c0][%offsets], %all, %values
        : memref<4x4xi32, 3>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xi32>
    %got = vector.gather %tile[%c0, %c0][%offsets], %all, %none
        : memref<4x4xi32, 3>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xi32> into vector<2x2xi32>
    %same = arith.cmpi eq, %got, %values : vector<2x2xi32>
    %flat = vector.shape_cast %same : vector<2x2xi1> to vector<4xi1>
    %ok = vector.reduction <and>, %flat : vector<4xi1> into i1
    cf.assert %ok, "values"
    gpu.return
  }
}

// -----

// A lane that is masked off writes nothing.
// CHECK: part 2: finding
// ERR: error: uninitialized
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %tile = memref.alloc() : memref<4x4xi32, 3>
    %values = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
    %offsets = arith.constant dense<[[0, 4], [1, 5]]> : vector<2x2xi32>
    %all = arith.constant dense<true> : vector<2x2xi1>
    %none = arith.constant dense<0> : vector<2x2xi32>
    %some = vector.constant_mask [2, 1] : vector<2x2xi1>
    vector.scatter %tile[%c0, %c0][%offsets], %some, %values
        : memref<4x4xi32, 3>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xi32>
    %got = vector.gather %tile[%c0, %c0][%offsets], %all, %none
        : memref<4x4xi32, 3>, vector<2x2xi32>, vector<2x2xi1>, vector<2x2xi32> into vector<2x2xi32>
    %same = arith.cmpi eq, %got, %values : vector<2x2xi32>
    %flat = vector.shape_cast %same : vector<2x2xi1> to vector<4xi1>
    %ok = vector.reduction <and>, %flat : vector<4xi1> into i1
    cf.assert %ok, "values"
    gpu.return
  }
}

// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err

// The product, with a transposed and padded right operand, is that of scalar
// code.
// CHECK: part 0: clean
gpu.module @m {
  gpu.func @k(%left: memref<16x16xf16>, %right: memref<16x24xf16>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %half = arith.constant 0.5 : f32
    %tile = memref.alloc() : memref<16x16xf32, 3>
    %a = gpu.subgroup_mma_load_matrix %left[%c0, %c0] {leadDimension = 16 : index}
        : memref<16x16xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
    %b = gpu.subgroup_mma_load_matrix %right[%c0, %c0] {leadDimension = 24 : index, transpose}
        : memref<16x24xf16> -> !gpu.mma_matrix<16x16xf16, "BOp">
    %c = gpu.subgroup_mma_constant_matrix %half : !gpu.mma_matrix<16x16xf32, "COp">
    %d = gpu.subgroup_mma_compute %a, %b, %c {b_transpose}
        : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp">
        -> !gpu.mma_matrix<16x16xf32, "COp">
    gpu.subgroup_mma_store_matrix %d, %tile[%c0, %c0] {leadDimension = 16 : index}
        : !gpu.mma_matrix<16x16xf32, "COp">, memref<16x16xf32, 3>
    gpu.barrier
    affine.parallel (%i, %j) = (0, 0) to (16, 16) {
      %wanted = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %half) -> f32 {
        %x = memref.load %left[%i, %k] : memref<16x16xf16>
        %y = memref.load %right[%j, %k] : memref<16x24xf16>
        %wide_x = arith.extf %x : f16 to f32
        %wide_y = arith.extf %y : f16 to f32
        %next = math.fma %wide_x, %wide_y, %sum : f32
        scf.yield %next : f32
      }
      %got = memref.load %tile[%i, %j] : memref<16x16xf32, 3>
      %ok = arith.cmpf oeq, %got, %wanted : f32
      cf.assert %ok, "product"
    }
    gpu.return
  }
}

// -----

// CHECK: part 1: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f16
    %tile = memref.alloc() : memref<16x16xf16, 3>
    %ones = gpu.subgroup_mma_constant_matrix %one : !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %ones, %tile[%c0, %c0] {leadDimension = 16 : index}
        : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16, 3>
    gpu.barrier
    %a = gpu.subgroup_mma_load_matrix %tile[%c0, %c0] {leadDimension = 16 : index}
        : memref<16x16xf16, 3> -> !gpu.mma_matrix<16x16xf16, "AOp">
    gpu.return
  }
}

// -----

// Other lanes load what a lane has stored.
// CHECK: part 2: finding
// ERR: error: race
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f16
    %tile = memref.alloc() : memref<16x16xf16, 3>
    %ones = gpu.subgroup_mma_constant_matrix %one : !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %ones, %tile[%c0, %c0] {leadDimension = 16 : index}
        : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16, 3>
    %a = gpu.subgroup_mma_load_matrix %tile[%c0, %c0] {leadDimension = 16 : index}
        : memref<16x16xf16, 3> -> !gpu.mma_matrix<16x16xf16, "AOp">
    gpu.return
  }
}

// -----

// CHECK: part 3: finding
// ERR: error: out of bounds
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f16
    %tile = memref.alloc() : memref<16x16xf16, 3>
    %ones = gpu.subgroup_mma_constant_matrix %one : !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %ones, %tile[%c0, %c0] {leadDimension = 24 : index}
        : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16, 3>
    gpu.barrier
    %a = gpu.subgroup_mma_load_matrix %tile[%c0, %c0] {leadDimension = 16 : index}
        : memref<16x16xf16, 3> -> !gpu.mma_matrix<16x16xf16, "AOp">
    gpu.return
  }
}

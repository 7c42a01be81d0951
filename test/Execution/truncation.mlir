// LLVM 22 compiles this wrongly for AVX-512, which the runner therefore avoids.

// RUN: smem-run %s

gpu.module @m {
  gpu.func @k(%in: memref<4xi64>, %out: memref<4xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %four = arith.constant 4 : i32
    %values = arith.constant dense<[1, 2, 3, 4]> : vector<4xi64>
    vector.store %values, %in[%c0] : memref<4xi64>, vector<4xi64>
    %wide = vector.load %in[%c0] : memref<4xi64>, vector<4xi64>
    %narrow = arith.trunci %wide : vector<4xi64> to vector<4xi32>
    %floats = arith.bitcast %narrow : vector<4xi32> to vector<4xf32>
    %e:4 = vector.to_elements %floats : vector<4xf32>
    %0 = arith.bitcast %e#0 : f32 to i32
    %1 = arith.bitcast %e#1 : f32 to i32
    %2 = arith.bitcast %e#2 : f32 to i32
    %3 = arith.bitcast %e#3 : f32 to i32
    %again = vector.from_elements %0, %1, %2, %3 : vector<4xi32>
    vector.store %again, %out[%c0] : memref<4xi32>, vector<4xi32>
    %last = memref.load %out[%c3] : memref<4xi32>
    %ok = arith.cmpi eq, %last, %four : i32
    cf.assert %ok, "last"
    gpu.return
  }
}

// Layer normalisation of the rows of a matrix, with one block for each row. One
// reduction with three operands finds the count, mean and variance together, by
// the update of Chan, Golub and LeVeque. A second finds the greatest magnitude
// of the result, as quantisation needs, and reuses the first one's scratch.
//
// Shared bytes: 48, against 64 without reuse.

#row = #smem.blocked<per_thread = [1, 4], lanes = [1, 32], warps = [1, 4], order = [1, 0]>
!matrix = memref<16x1024xf32>
!line = memref<1x1024xf32>
!column = memref<16x1xf32>
!share = vector<8xf32>

module attributes {gpu.container_module} {
  func.func @main(%x: !matrix, %gain: !line, %bias: !line, %y: !matrix, %peaks: !column) {
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func @kernels::@layer_norm blocks in (%c16, %c1, %c1)
        threads in (%c128, %c1, %c1)
        args(%x : !matrix, %gain : !line, %bias : !line, %y : !matrix, %peaks : !column)
    return
  }

  gpu.module @kernels {
    gpu.func @layer_norm(%x: !matrix, %gain: !line, %bias: !line, %y: !matrix,
                         %peaks: !column) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %all = arith.constant dense<true> : vector<8xi1>
      %zeros = arith.constant dense<0.0> : !share
      %ones = arith.constant dense<1.0> : !share
      %epsilon = arith.constant dense<1.0e-5> : !share
      %row = gpu.block_id x
      %columns = smem.indices dim 1 layout #row tile [1, 1024] : vector<8xindex>
      %values = vector.gather %x[%row, %c0][%columns], %all, %zeros
          : !matrix, vector<8xindex>, vector<8xi1>, !share into !share
      %gains = vector.gather %gain[%c0, %c0][%columns], %all, %zeros
          : !line, vector<8xindex>, vector<8xi1>, !share into !share
      %biases = vector.gather %bias[%c0, %c0][%columns], %all, %zeros
          : !line, vector<8xindex>, vector<8xi1>, !share into !share

      %count, %mean, %squares = smem.reduce %ones, %values, %zeros
          layout #row tile [1, 1024] axis 1 broadcast
          : !share, !share, !share -> !share, !share, !share {
      ^bb0(%n0: f32, %m0: f32, %s0: f32, %n1: f32, %m1: f32, %s1: f32):
        %n = arith.addf %n0, %n1 : f32
        %part = arith.divf %n1, %n : f32
        %gap = arith.subf %m1, %m0 : f32
        %step = arith.mulf %gap, %part : f32
        %m = arith.addf %m0, %step : f32
        %spread = arith.mulf %gap, %step : f32
        %between = arith.mulf %spread, %n0 : f32
        %within = arith.addf %s0, %s1 : f32
        %s = arith.addf %within, %between : f32
        smem.yield %n, %m, %s : f32, f32, f32
      }
      %variance = arith.divf %squares, %count : !share
      %padded = arith.addf %variance, %epsilon : !share
      %deviation = math.sqrt %padded : !share
      %centred = arith.subf %values, %mean : !share
      %normal = arith.divf %centred, %deviation : !share
      %scaled = arith.mulf %normal, %gains : !share
      %result = arith.addf %scaled, %biases : !share
      smem.store_async %result, %y[%row, %c0] layout #row tile [1, 1024]
          alignment 16 : !share, !matrix

      %magnitudes = math.absf %result : !share
      %peak = smem.reduce %magnitudes layout #row tile [1, 1024] axis 1
          : !share -> vector<1xf32> {
      ^bb0(%a: f32, %b: f32):
        %greater = arith.maxnumf %a, %b : f32
        smem.yield %greater : f32
      }
      smem.store_async %peak, %peaks[%row, %c0] layout #smem.slice<dim = 1, parent = #row>
          tile [1] : vector<1xf32>, !column
      gpu.return
    }
  }
}

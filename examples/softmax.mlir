// The softmax of each row of a matrix, with one block for each row. The two
// reductions each need a value from every warp, and share that scratch.
//
// Shared bytes: 16, against 32 without reuse.

#row = #smem.blocked<per_thread = [1, 4], lanes = [1, 32], warps = [1, 4], order = [1, 0]>
!matrix = memref<16x1024xf32>
!share = vector<8xf32>

module attributes {gpu.container_module} {
  func.func @main(%x: !matrix, %y: !matrix) {
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func @kernels::@softmax blocks in (%c16, %c1, %c1)
        threads in (%c128, %c1, %c1) args(%x : !matrix, %y : !matrix)
    return
  }

  gpu.module @kernels {
    gpu.func @softmax(%x: !matrix, %y: !matrix) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %all = arith.constant dense<true> : vector<8xi1>
      %zeros = arith.constant dense<0.0> : !share
      %row = gpu.block_id x
      %columns = smem.indices dim 1 layout #row tile [1, 1024] : vector<8xindex>
      %values = vector.gather %x[%row, %c0][%columns], %all, %zeros
          : !matrix, vector<8xindex>, vector<8xi1>, !share into !share

      %max = smem.reduce %values layout #row tile [1, 1024] axis 1 broadcast
          : !share -> !share {
      ^bb0(%a: f32, %b: f32):
        %greater = arith.maxnumf %a, %b : f32
        smem.yield %greater : f32
      }
      %shifted = arith.subf %values, %max : !share
      %weights = math.exp %shifted : !share
      %total = smem.reduce %weights layout #row tile [1, 1024] axis 1 broadcast
          : !share -> !share {
      ^bb0(%a: f32, %b: f32):
        %sum = arith.addf %a, %b : f32
        smem.yield %sum : f32
      }

      %result = arith.divf %weights, %total : !share
      smem.store_async %result, %y[%row, %c0] layout #row tile [1, 1024]
          alignment 16 : !share, !matrix
      gpu.return
    }
  }
}

// The prefix sums of each row of a matrix, with one block for each row. Loads
// and stores want neighbours in neighbouring lanes, and the scan wants them in
// one thread. The conversion, the scan and the store each need scratch, and the
// kernel needs only the largest.
//
// Shared bytes: 8192, against 10256 without reuse.

#striped = #smem.blocked<per_thread = [1], lanes = [32], warps = [4], order = [0]>
#runs = #smem.blocked<per_thread = [16], lanes = [32], warps = [4], order = [0]>
!matrix = memref<8x2048xf32>
!share = vector<16xf32>

module attributes {gpu.container_module} {
  func.func @main(%x: !matrix, %y: !matrix) {
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func @kernels::@prefix_sum blocks in (%c8, %c1, %c1)
        threads in (%c128, %c1, %c1) args(%x : !matrix, %y : !matrix)
    return
  }

  gpu.module @kernels {
    gpu.func @prefix_sum(%x: !matrix, %y: !matrix) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %all = arith.constant dense<true> : vector<16xi1>
      %zeros = arith.constant dense<0.0> : !share
      %row = gpu.block_id x
      %columns = smem.indices dim 0 layout #striped tile [2048] : vector<16xindex>
      %loaded = vector.gather %x[%row, %c0][%columns], %all, %zeros
          : !matrix, vector<16xindex>, vector<16xi1>, !share into !share

      %values = smem.convert_layout %loaded from #striped to #runs tile [2048]
          : !share -> !share
      %sums = smem.scan %values layout #runs tile [2048] axis 0 : !share -> !share {
      ^bb0(%a: f32, %b: f32):
        %sum = arith.addf %a, %b : f32
        smem.yield %sum : f32
      }
      smem.store_async %sums, %y[%row, %c0] layout #runs tile [2048] alignment 16
          : !share, !matrix
      gpu.return
    }
  }
}

// The kernel of ../attention.mlir for heads of 192 columns, 64 queries a block.
// It needs 114688 shared bytes, and sm_86 has 101376, so it only fits with
// spill=true.

!queries = memref<128x192xf32>
!keys = memref<128x192xf32>
!tile = memref<64x192xf32, #gpu.address_space<workgroup>>
!scores = memref<64x64xf32, #gpu.address_space<workgroup>>
!part = vector<16xf32>

module attributes {gpu.container_module} {
  func.func @attention(%q: !queries, %k: !keys, %v: !keys, %o: !queries) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c12 = arith.constant 12 : index
    %c64 = arith.constant 64 : index
    gpu.launch_func @kernels::@fused_attention
        blocks in (%c2, %c1, %c1) threads in (%c12, %c64, %c1)
        args(%q : !queries, %k : !keys, %v : !keys, %o : !queries)
    return
  }

  gpu.module @kernels {
    gpu.func @fused_attention(%q: !queries, %k: !keys, %v: !keys, %o: !queries)
        workgroup(%q_tile: !tile, %k_tile: !tile, %v_tile: !tile, %scores: !scores)
        kernel attributes {known_block_size = array<i32: 12, 64, 1>,
                           known_grid_size = array<i32: 2, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c12 = arith.constant 12 : index
      %c16 = arith.constant 16 : index
      %c64 = arith.constant 64 : index
      %c192 = arith.constant 192 : index
      %key_count = arith.constant 128 : index
      %zero = arith.constant 0.0 : f32
      %zeros = arith.constant dense<0.0> : !part
      %minus_infinity = arith.constant 0xFF800000 : f32
      %scale = arith.constant 0.0722 : f32

      %x = gpu.thread_id x
      %y = gpu.thread_id y
      %block = gpu.block_id x
      %col = arith.muli %x, %c16 : index
      %first_query = arith.muli %block, %c64 : index
      %query = arith.addi %first_query, %y : index

      %q_part = vector.load %q[%query, %col] {alignment = 16} : !queries, !part
      vector.store %q_part, %q_tile[%y, %col] {alignment = 16} : !tile, !part

      %highest, %total, %weighted = scf.for %first_key = %c0 to %key_count step %c64
          iter_args(%old_max = %minus_infinity, %old_sum = %zero, %old_out = %zeros)
          -> (f32, f32, !part) {
        %key = arith.addi %first_key, %y : index
        %k_part = vector.load %k[%key, %col] {alignment = 16} : !keys, !part
        vector.store %k_part, %k_tile[%y, %col] {alignment = 16} : !tile, !part
        gpu.barrier

        // The twelve threads of a query each score every twelfth key.
        scf.for %j = %x to %c64 step %c12 {
          %products = scf.for %d = %c0 to %c192 step %c16
              iter_args(%partial = %zeros) -> !part {
            %lhs = vector.load %q_tile[%y, %d] {alignment = 16} : !tile, !part
            %rhs = vector.load %k_tile[%j, %d] {alignment = 16} : !tile, !part
            %more = vector.fma %lhs, %rhs, %partial : !part
            scf.yield %more : !part
          }
          %dot = vector.reduction <add>, %products : !part into f32
          %score = arith.mulf %dot, %scale : f32
          memref.store %score, %scores[%y, %j] : !scores
        }

        %v_part = vector.load %v[%key, %col] {alignment = 16} : !keys, !part
        vector.store %v_part, %v_tile[%y, %col] {alignment = 16} : !tile, !part
        gpu.barrier

        %max = scf.for %j = %c0 to %c64 step %c1 iter_args(%so_far = %old_max) -> f32 {
          %score = memref.load %scores[%y, %j] : !scores
          %higher = arith.maxnumf %so_far, %score : f32
          scf.yield %higher : f32
        }

        // Earlier weights were relative to the old maximum.
        %drop = arith.subf %old_max, %max : f32
        %decay = math.exp %drop : f32
        %decays = vector.broadcast %decay : f32 to !part
        %kept_sum = arith.mulf %old_sum, %decay : f32
        %kept_out = arith.mulf %old_out, %decays : !part

        %sum, %out = scf.for %j = %c0 to %c64 step %c1
            iter_args(%partial_sum = %kept_sum, %partial_out = %kept_out)
            -> (f32, !part) {
          %score = memref.load %scores[%y, %j] : !scores
          %shifted = arith.subf %score, %max : f32
          %weight = math.exp %shifted : f32
          %weights = vector.broadcast %weight : f32 to !part
          %values = vector.load %v_tile[%j, %col] {alignment = 16} : !tile, !part
          %more_sum = arith.addf %partial_sum, %weight : f32
          %more_out = vector.fma %weights, %values, %partial_out : !part
          scf.yield %more_sum, %more_out : f32, !part
        }
        scf.yield %max, %sum, %out : f32, f32, !part
      }

      %totals = vector.broadcast %total : f32 to !part
      %result = arith.divf %weighted, %totals : !part
      vector.store %result, %o[%query, %col] {alignment = 16} : !queries, !part
      gpu.return
    }
  }
}

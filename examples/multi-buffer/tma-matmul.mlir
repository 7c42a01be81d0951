// C = A * B from f16 to f32 on Hopper (sm_90a), with one copy of each tile: every
// iteration starts two TMA loads, waits for both, and multiplies with wgmma.
//
// The tensor maps are passed by address, because stock MLIR cannot lower their
// type in the signature of a `gpu.func`.

!a = memref<128x512xf16>
!b = memref<512x128xf16>
!c = memref<128x128xf32>
!tile = memref<64x64xf16, #gpu.address_space<workgroup>>
!staging = memref<64x64xf32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<
    tensor = memref<64x64xf16, #gpu.address_space<workgroup>>,
    swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!mbarrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!operand = !nvgpu.warpgroup.descriptor<
    tensor = memref<64x64xf16, #gpu.address_space<workgroup>>>
!accumulator = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

module attributes {gpu.container_module} {
  func.func @matmul(%a: !a, %b: !b, %c: !c) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %any_a = memref.cast %a : !a to memref<*xf16>
    %any_b = memref.cast %b : !b to memref<*xf16>
    %map_a = nvgpu.tma.create.descriptor %any_a box[%c64, %c64] : memref<*xf16> -> !map
    %map_b = nvgpu.tma.create.descriptor %any_b box[%c64, %c64] : memref<*xf16> -> !map
    %map_a_address = builtin.unrealized_conversion_cast %map_a : !map to !llvm.ptr
    %map_b_address = builtin.unrealized_conversion_cast %map_b : !map to !llvm.ptr
    gpu.launch_func @kernels::@tma_matmul
        blocks in (%c2, %c2, %c1) threads in (%c128, %c1, %c1)
        args(%map_a_address : !llvm.ptr, %map_b_address : !llvm.ptr, %c : !c)
    return
  }

  gpu.module @kernels {
    gpu.func @tma_matmul(%map_a_address: !llvm.ptr, %map_b_address: !llvm.ptr, %c: !c)
        kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %c64 = arith.constant 64 : index
      %bytes_per_step = arith.constant 16384 : index
      %retry_after_ns = arith.constant 1000000 : index

      %a_tile = memref.alloc() : !tile
      %b_tile = memref.alloc() : !tile
      %staging = memref.alloc() : !staging
      %full = nvgpu.mbarrier.create -> !mbarrier

      %map_a = builtin.unrealized_conversion_cast %map_a_address : !llvm.ptr to !map
      %map_b = builtin.unrealized_conversion_cast %map_b_address : !llvm.ptr to !map

      %thread = gpu.thread_id x
      %block_x = gpu.block_id x
      %block_y = gpu.block_id y
      %tile_row = arith.muli %block_y, %c64 : index
      %tile_col = arith.muli %block_x, %c64 : index
      %is_leader = arith.cmpi eq, %thread, %c0 : index

      // A phase ends with the leader's arrival and the bytes that it announced.
      // The fences show the host's tensor maps and the new mbarrier to TMA.
      scf.if %is_leader {
        nvgpu.tma.fence.descriptor %map_a : !map
        nvgpu.tma.fence.descriptor %map_b : !map
        nvgpu.mbarrier.init %full[%c0], %c1 : !mbarrier
        nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>,
                          space = #nvvm.shared_space<cta>}
      }
      gpu.barrier

      %zeros = nvgpu.warpgroup.mma.init.accumulator -> !accumulator
      %product = scf.for %step = %c0 to %c8 step %c1
          iter_args(%acc = %zeros) -> !accumulator {
        // TMA takes the column before the row.
        %k = arith.muli %step, %c64 : index
        scf.if %is_leader {
          nvgpu.mbarrier.arrive.expect_tx %full[%c0], %bytes_per_step : !mbarrier
          nvgpu.tma.async.load %map_a[%k, %tile_row], %full[%c0] to %a_tile
              : !map, !mbarrier -> !tile
          nvgpu.tma.async.load %map_b[%tile_col, %k], %full[%c0] to %b_tile
              : !map, !mbarrier -> !tile
        }
        %parity = arith.index_castui %step : index to i1
        nvgpu.mbarrier.try_wait.parity %full[%c0], %parity, %retry_after_ns : !mbarrier

        // B's rows run along N, which wgmma calls transposed.
        %lhs = nvgpu.warpgroup.generate.descriptor %a_tile, %map_a : !tile, !map -> !operand
        %rhs = nvgpu.warpgroup.generate.descriptor %b_tile, %map_b : !tile, !map -> !operand
        %sum = nvgpu.warpgroup.mma %lhs, %rhs, %acc {transposeB, waitGroup = 0}
            : !operand, !operand, !accumulator -> !accumulator
        gpu.barrier
        scf.yield %sum : !accumulator
      }

      // Turn wgmma's scattered fragments into whole rows, 16 bytes a thread.
      nvgpu.warpgroup.mma.store %product, %staging : !accumulator to !staging
      gpu.barrier
      %first_row = affine.apply affine_map<(thread) -> (thread floordiv 16)>(%thread)
      %col = affine.apply affine_map<(thread) -> ((thread mod 16) * 4)>(%thread)
      %out_col = arith.addi %tile_col, %col : index
      scf.for %row = %first_row to %c64 step %c8 {
        %values = vector.load %staging[%row, %col] {alignment = 16} : !staging, vector<4xf32>
        %out_row = arith.addi %tile_row, %row : index
        vector.store %values, %c[%out_row, %out_col] {alignment = 16} : !c, vector<4xf32>
      }
      gpu.return
    }
  }
}

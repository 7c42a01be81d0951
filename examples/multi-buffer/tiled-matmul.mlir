// C = A * B, with one copy of each tile: every iteration loads 32 columns of A
// and 32 rows of B, waits for them at a barrier, and multiplies them.
//
// A block computes 64 x 64 elements of C, and each thread 4 x 4 of those. The
// results pass through %staging, so that threads store adjacent elements. The
// tiles are dead by then, so their rings can have the same bytes.

!a = memref<128x512xf32>
!b = memref<512x128xf32>
!c = memref<128x128xf32>
!a_tile = memref<64x32xf32, #gpu.address_space<workgroup>>
!b_tile = memref<32x64xf32, #gpu.address_space<workgroup>>
!staging = memref<64x64xf32, #gpu.address_space<workgroup>>
!row = vector<4xf32>

module attributes {gpu.container_module} {
  func.func @matmul(%a: !a, %b: !b, %c: !c) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c256 = arith.constant 256 : index
    gpu.launch_func @kernels::@tiled_matmul
        blocks in (%c2, %c2, %c1) threads in (%c256, %c1, %c1)
        args(%a : !a, %b : !b, %c : !c)
    return
  }

  gpu.module @kernels {
    gpu.func @tiled_matmul(%a: !a, %b: !b, %c: !c)
        kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %c32 = arith.constant 32 : index
      %c256 = arith.constant 256 : index
      %c512 = arith.constant 512 : index
      %c1024 = arith.constant 1024 : index
      %zeros = arith.constant dense<0.0> : !row

      %a_tile = memref.alloc() : !a_tile
      %b_tile = memref.alloc() : !b_tile
      %staging = memref.alloc() : !staging

      %thread = gpu.thread_id x
      %block_x = gpu.block_id x
      %block_y = gpu.block_id y
      %top = affine.apply affine_map<(y) -> (y * 64)>(%block_y)
      %left = affine.apply affine_map<(x) -> (x * 64)>(%block_x)
      %row0 = affine.apply affine_map<(t) -> (t floordiv 16 * 4)>(%thread)
      %row1 = arith.addi %row0, %c1 : index
      %row2 = arith.addi %row0, %c2 : index
      %row3 = arith.addi %row0, %c3 : index
      %col = affine.apply affine_map<(t) -> (t mod 16 * 4)>(%thread)

      %sums:4 = scf.for %k = %c0 to %c512 step %c32
          iter_args(%old0 = %zeros, %old1 = %zeros, %old2 = %zeros, %old3 = %zeros)
          -> (!row, !row, !row, !row) {
        scf.for %i = %thread to %c512 step %c256 {
          %r = affine.apply affine_map<(i) -> (i floordiv 8)>(%i)
          %s = affine.apply affine_map<(i) -> (i mod 8 * 4)>(%i)
          %y = arith.addi %top, %r : index
          %x = arith.addi %k, %s : index
          %part = vector.load %a[%y, %x] {alignment = 16} : !a, !row
          vector.store %part, %a_tile[%r, %s] {alignment = 16} : !a_tile, !row
        }
        scf.for %i = %thread to %c512 step %c256 {
          %r = affine.apply affine_map<(i) -> (i floordiv 16)>(%i)
          %s = affine.apply affine_map<(i) -> (i mod 16 * 4)>(%i)
          %y = arith.addi %k, %r : index
          %x = arith.addi %left, %s : index
          %part = vector.load %b[%y, %x] {alignment = 16} : !b, !row
          vector.store %part, %b_tile[%r, %s] {alignment = 16} : !b_tile, !row
        }
        gpu.barrier

        %new:4 = scf.for %j = %c0 to %c32 step %c1
            iter_args(%sum0 = %old0, %sum1 = %old1, %sum2 = %old2, %sum3 = %old3)
            -> (!row, !row, !row, !row) {
          %rhs = vector.load %b_tile[%j, %col] {alignment = 16} : !b_tile, !row
          %a0 = memref.load %a_tile[%row0, %j] : !a_tile
          %a1 = memref.load %a_tile[%row1, %j] : !a_tile
          %a2 = memref.load %a_tile[%row2, %j] : !a_tile
          %a3 = memref.load %a_tile[%row3, %j] : !a_tile
          %lhs0 = vector.broadcast %a0 : f32 to !row
          %lhs1 = vector.broadcast %a1 : f32 to !row
          %lhs2 = vector.broadcast %a2 : f32 to !row
          %lhs3 = vector.broadcast %a3 : f32 to !row
          %next0 = vector.fma %lhs0, %rhs, %sum0 : !row
          %next1 = vector.fma %lhs1, %rhs, %sum1 : !row
          %next2 = vector.fma %lhs2, %rhs, %sum2 : !row
          %next3 = vector.fma %lhs3, %rhs, %sum3 : !row
          scf.yield %next0, %next1, %next2, %next3 : !row, !row, !row, !row
        }
        gpu.barrier
        scf.yield %new#0, %new#1, %new#2, %new#3 : !row, !row, !row, !row
      }

      vector.store %sums#0, %staging[%row0, %col] {alignment = 16} : !staging, !row
      vector.store %sums#1, %staging[%row1, %col] {alignment = 16} : !staging, !row
      vector.store %sums#2, %staging[%row2, %col] {alignment = 16} : !staging, !row
      vector.store %sums#3, %staging[%row3, %col] {alignment = 16} : !staging, !row
      gpu.barrier
      scf.for %i = %thread to %c1024 step %c256 {
        %r = affine.apply affine_map<(i) -> (i floordiv 16)>(%i)
        %y = arith.addi %top, %r : index
        %x = arith.addi %left, %col : index
        %part = vector.load %staging[%r, %col] {alignment = 16} : !staging, !row
        vector.store %part, %c[%y, %x] {alignment = 16} : !c, !row
      }
      gpu.return
    }
  }
}

// Writes down the columns cover each tile.
// Stock MLIR lowers this for AMD only.

!data = memref<4x64x16xf32>
!tile = memref<16x64xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @transposes(%data: !data) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c63 = arith.constant 63 : index
      %t = gpu.thread_id x
      %mirror = arith.subi %c63, %t : index
      %pad = arith.constant 0.0 : f32
      %a = memref.alloc() : !tile
      %b = memref.alloc() : !tile
      scf.for %step = %c0 to %c4 step %c1 {
        %row_a = vector.transfer_read %data[%step, %t, %c0], %pad {in_bounds = [true]}
            : !data, vector<16xf32>
        vector.transfer_write %row_a, %a[%c0, %t]
            {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : vector<16xf32>, !tile
        gpu.barrier
        %read_a = memref.load %a[%step, %mirror] : !tile
        memref.store %read_a, %data[%step, %t, %c1] : !data
        gpu.barrier
        %row_b = vector.transfer_read %data[%step, %t, %c0], %pad {in_bounds = [true]}
            : !data, vector<16xf32>
        vector.transfer_write %row_b, %b[%c0, %t]
            {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : vector<16xf32>, !tile
        gpu.barrier
        %read_b = memref.load %b[%step, %mirror] : !tile
        memref.store %read_b, %data[%step, %t, %c1] : !data
        gpu.barrier
      }
      gpu.return
    }
  }
}

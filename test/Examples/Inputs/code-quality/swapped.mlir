// Two rows of odd sizes swap their roles, so only the author's promise tells LLVM
// that the store leaves %from as it was.

!row = memref<65xf32, 3>

gpu.module @kernels {
  gpu.func @swapped(%io: memref<64xf32>, %i: index, %n: index)
      workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %x = memref.load %io[%t] : memref<64xf32>
    memref.store %x, %a[%t] : !row
    %last:3 = scf.for %k = %c0 to %n step %c1
        iter_args(%full = %a, %empty = %b, %sum = %x) -> (!row, !row, f32) {
      gpu.barrier
      %from, %to = memref.distinct_objects %full, %empty : !row, !row
      %before = memref.load %from[%i] : !row
      memref.store %sum, %to[%t] : !row
      %after = memref.load %from[%i] : !row
      %new = arith.addf %before, %after : f32
      scf.yield %empty, %full, %new : !row, !row, f32
    }
    memref.store %last#2, %io[%t] : memref<64xf32>
    gpu.return
  }
}

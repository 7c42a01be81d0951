// Two LLVM globals are reached through pointers.

module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.mlir.global internal @a() {addr_space = 3 : i32} : !llvm.array<128 x f32>
    llvm.mlir.global internal @b() {addr_space = 3 : i32} : !llvm.array<128 x f32>
    gpu.func @pointers(%io: memref<128xf32>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c127 = arith.constant 127 : index
      %t = gpu.thread_id x
      %m = arith.subi %c127, %t : index
      %x = memref.load %io[%t] : memref<128xf32>
      %i = arith.index_cast %t : index to i32
      %j = arith.index_cast %m : index to i32
      %a = llvm.mlir.addressof @a : !llvm.ptr<3>
      %a_to = llvm.getelementptr inbounds %a[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
      llvm.store %x, %a_to : f32, !llvm.ptr<3>
      gpu.barrier
      %a_from = llvm.getelementptr inbounds %a[%j] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
      %y = llvm.load %a_from : !llvm.ptr<3> -> f32
      %b = llvm.mlir.addressof @b : !llvm.ptr<3>
      %b_to = llvm.getelementptr inbounds %b[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
      llvm.store %y, %b_to : f32, !llvm.ptr<3>
      gpu.barrier
      %b_from = llvm.getelementptr inbounds %b[%j] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
      %z = llvm.load %b_from : !llvm.ptr<3> -> f32
      memref.store %z, %io[%t] : memref<128xf32>
      gpu.return
    }
  }
}

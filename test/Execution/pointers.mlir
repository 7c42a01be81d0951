// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// RUN: not smem-run --split-input-file --optimize %s 2> %t.err | FileCheck %s --check-prefix=OPT
// OPT: part 0: clean

// CHECK: part 0: clean
gpu.module @m {
  llvm.mlir.global internal @a() {addr_space = 3 : i32} : !llvm.array<64 x i32>
  llvm.mlir.global internal @b() {addr_space = 3 : i32} : !llvm.array<64 x i32>
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %a = llvm.mlir.addressof @a : !llvm.ptr<3>
    %b = llvm.mlir.addressof @b : !llvm.ptr<3>
    %in_a = llvm.getelementptr inbounds %a[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %in_b = llvm.getelementptr inbounds %b[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    llvm.store %t, %in_a : i32, !llvm.ptr<3>
    llvm.store %t, %in_b : i32, !llvm.ptr<3>
    %v = llvm.load %in_a : !llvm.ptr<3> -> i32
    %value_ok = arith.cmpi eq, %v, %t : i32
    cf.assert %value_ok, "value"
    gpu.return
  }
}

// -----

// CHECK: part 1: finding
// ERR: error: out of bounds
gpu.module @m {
  llvm.mlir.global internal @a() {addr_space = 3 : i32} : !llvm.array<64 x i32>
  llvm.mlir.global internal @b() {addr_space = 3 : i32} : !llvm.array<64 x i32>
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %a = llvm.mlir.addressof @a : !llvm.ptr<3>
    %b = llvm.mlir.addressof @b : !llvm.ptr<3>
    %in_a = llvm.getelementptr inbounds %a[64] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
    %in_b = llvm.getelementptr inbounds %b[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    llvm.store %t, %in_a : i32, !llvm.ptr<3>
    llvm.store %t, %in_b : i32, !llvm.ptr<3>
    %v = llvm.load %in_a : !llvm.ptr<3> -> i32
    %value_ok = arith.cmpi eq, %v, %t : i32
    cf.assert %value_ok, "value"
    gpu.return
  }
}

// -----

// A plan gives both globals the same bytes.
// CHECK: part 2: finding
// ERR: error: overwritten
gpu.module @m {
  llvm.mlir.global internal @a() {addr_space = 3 : i32, smem.offset = 0, smem.size = 256} : !llvm.array<64 x i32>
  llvm.mlir.global internal @b() {addr_space = 3 : i32, smem.offset = 0, smem.size = 256} : !llvm.array<64 x i32>
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %id = gpu.thread_id x
    %t = arith.index_cast %id : index to i32
    %a = llvm.mlir.addressof @a : !llvm.ptr<3>
    %b = llvm.mlir.addressof @b : !llvm.ptr<3>
    %in_a = llvm.getelementptr inbounds %a[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %in_b = llvm.getelementptr inbounds %b[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    llvm.store %t, %in_a : i32, !llvm.ptr<3>
    llvm.store %t, %in_b : i32, !llvm.ptr<3>
    %v = llvm.load %in_a : !llvm.ptr<3> -> i32
    %value_ok = arith.cmpi eq, %v, %t : i32
    cf.assert %value_ok, "value"
    gpu.return
  }
}

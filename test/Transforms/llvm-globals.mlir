// RUN: smem-opt --split-input-file --smem-allocate --smem-insert-barriers --smem-verify %s \
// RUN:   | FileCheck %s
// RUN: smem-opt --split-input-file --pass-pipeline='builtin.module(gpu.module(smem-allocate))' %s \
// RUN:   -o /dev/null

// Two globals that are never needed together share, after a barrier.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 512 :
// CHECK-NOT: llvm.
// CHECK: gpu.barrier {smem.inserted}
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

// -----

// The first is read again, so nothing is gained.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 0 :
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
      %late = llvm.load %a_from : !llvm.ptr<3> -> f32
      gpu.return
    }
  }
}

// -----

// An address is stored.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 0 :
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
      llvm.store %a_to, %b : !llvm.ptr<3>, !llvm.ptr<3>
      gpu.return
    }
  }
}

// -----

// An address becomes a number.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 0 :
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
      %number = llvm.ptrtoint %a_to : !llvm.ptr<3> to i32
      gpu.return
    }
  }
}

// -----

// An address need not stay within its global.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 0 :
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
      %a_to = llvm.getelementptr %a[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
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

// -----

// An access is volatile.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 0 :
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
      %y = llvm.load volatile %a_from : !llvm.ptr<3> -> f32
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

// -----

// Another module may use a global.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 0 :
module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.mlir.global external @a() {addr_space = 3 : i32} : !llvm.array<128 x f32>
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

// -----

// Another function uses it.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 0 :
module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.mlir.global internal @a() {addr_space = 3 : i32} : !llvm.array<128 x f32>
    llvm.mlir.global internal @b() {addr_space = 3 : i32} : !llvm.array<128 x f32>
    llvm.func @other() -> !llvm.ptr<3> {
      %a = llvm.mlir.addressof @a : !llvm.ptr<3>
      llvm.return %a : !llvm.ptr<3>
    }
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

// -----

// An address is generic, and has an index for the array.
// CHECK-LABEL: gpu.func @pointers
// CHECK-SAME: smem.arena_size = 512 :
// CHECK: %[[FOUR:.*]] = arith.constant 4 : index
// CHECK: %[[SHIFT:.*]] = arith.muli %{{.*}}, %[[FOUR]]
// CHECK: memref.view %{{.*}}[%[[SHIFT]]][]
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
      %generic = llvm.addrspacecast %a : !llvm.ptr<3> to !llvm.ptr
      %a_to = llvm.getelementptr inbounds %generic[0, %i]
          : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<128 x f32>
      llvm.store %x, %a_to : f32, !llvm.ptr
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

// Lane t accesses element t * stride. A phase has 128 bytes of accesses, and each
// further turn that it takes is one conflict.

// RUN: smem-run --bank-conflicts --kernel=words --arg=0=1 %s | FileCheck -DN=0 %s
// RUN: smem-run --bank-conflicts --kernel=words --arg=0=2 %s | FileCheck -DN=2 %s
// RUN: smem-run --bank-conflicts --kernel=words --arg=0=32 %s | FileCheck -DN=62 %s
// RUN: smem-run --bank-conflicts --kernel=words --arg=0=33 %s | FileCheck -DN=0 %s
// RUN: smem-run --bank-conflicts --kernel=words --arg=0=0 %s | FileCheck -DN=0 %s
// RUN: smem-run --bank-conflicts --kernel=vectors --arg=0=4 %s | FileCheck -DN=0 %s
// RUN: smem-run --bank-conflicts --kernel=vectors --arg=0=32 %s | FileCheck -DN=28 %s
// CHECK: clean bank-conflicts=[[N]]{{$}}

// RUN: smem-run --bank-conflicts --kernel=words --arg=0=32 %s 2>&1 | FileCheck --check-prefix=WHERE %s

gpu.module @m {
  gpu.func @words(%stride: index) workgroup(%a: memref<2048xf32, 3>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %one = arith.constant 1.0 : f32
    %t = gpu.thread_id x
    %i = arith.muli %t, %stride : index
    // WHERE: banks.mlir:[[@LINE+1]]:5: remark: 31 bank conflicts
    memref.store %one, %a[%i] : memref<2048xf32, 3>
    gpu.barrier
    %v = memref.load %a[%i] : memref<2048xf32, 3>
    gpu.return
  }

  gpu.func @vectors(%stride: index) workgroup(%a: memref<2048xf32, 3>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ones = arith.constant dense<1.0> : vector<4xf32>
    %t = gpu.thread_id x
    %i = arith.muli %t, %stride : index
    vector.store %ones, %a[%i] : memref<2048xf32, 3>, vector<4xf32>
    gpu.return
  }
}

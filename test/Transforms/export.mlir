// RUN: rm -rf %t
// RUN: smem-opt %s --smem-allocate=export=%t/new | FileCheck %s
// RUN: ls %t/new | FileCheck %s --check-prefix=FILES --match-full-lines
// RUN: FileCheck %s --check-prefix=CSV --input-file=%t/new/kernels.arms.csv
// RUN: smem-solve %t/new/kernels.arms.csv 2>&1 | FileCheck %s --check-prefix=SOLVED

// A kernel that does not fit is the one worth a closer look.
// RUN: not smem-opt %s --smem-allocate="export=%t/large capacity=8" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LARGE
// RUN: diff %t/new/kernels.arms.csv %t/large/kernels.arms.csv
// LARGE: kernel does not fit

// RUN: not smem-opt %s --smem-allocate=export=%s 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: export.mlir:{{.*}} error: cannot export this function's problem

// RUN: smem-opt %s --smem-allocate=strategy=best-fit --smem-insert-barriers --smem-verify | FileCheck %s
// RUN: smem-opt %s --smem-allocate=strategy=hill-climb --smem-insert-barriers --smem-verify | FileCheck %s
// RUN: smem-opt %s --smem-allocate=strategy=storage-groups --smem-insert-barriers --smem-verify | FileCheck %s

// FILES-DAG: kernels.arms.csv
// FILES-DAG: kernels.___x.csv
// FILES-DAG: kernels.___X-2.csv

// CHECK: gpu.func @arms{{.*}}smem.arena_size = 96
// SOLVED: proven least: peak 96
gpu.module @kernels {
  gpu.func @arms(%value: f32) kernel {
    %c0 = arith.constant 0 : index
    %id = gpu.thread_id x
    %first = arith.cmpi eq, %id, %c0 : index
    // CSV: id,lower,upper,size,alignment
    // CSV-NEXT: buffer0_line[[#@LINE+1]],{{[0-9]+,[0-9]+}},32,16
    %a = memref.alloc() : memref<8xf32, 3>
    // CSV-NEXT: buffer1_line[[#@LINE+1]],{{[0-9]+,[0-9]+}},64,16
    %b = memref.alloc() : memref<16xf32, 3>
    scf.if %first {
      memref.store %value, %a[%c0] : memref<8xf32, 3>
    } else {
      memref.store %value, %b[%id] : memref<16xf32, 3>
    }
    gpu.return
  }
  gpu.func @"../x"() kernel {
    gpu.return
  }
  gpu.func @"../X"() kernel {
    gpu.return
  }
}

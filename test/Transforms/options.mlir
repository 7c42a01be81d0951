// RUN: not smem-opt %s --smem-allocate=target=sm_1 2>&1 | FileCheck %s -DSAYS="unknown target 'sm_1'; use one of"
// RUN: not smem-opt %s --smem-pipeline=strategy=x 2>&1 | FileCheck %s -DSAYS="unknown strategy 'x'; use one of auto"
// RUN: not smem-opt %s --smem-allocate=objective=x 2>&1 | FileCheck %s -DSAYS="unknown objective 'x'"
// RUN: not smem-opt %s --smem-allocate=objective=occupancy 2>&1 | FileCheck %s -DSAYS="needs a target or a capacity"
// RUN: not smem-opt %s --smem-allocate=capacity=48K 2>&1 | FileCheck %s -DSAYS="capacity must be a number of bytes"
// RUN: not smem-opt %s --smem-allocate=capacity=-1 2>&1 | FileCheck %s -DSAYS="capacity must be a number of bytes"
// RUN: not smem-opt %s --smem-allocate="target=sm_80 registers=999" 2>&1 | FileCheck %s -DSAYS="has at most"
// RUN: not smem-opt %s --smem-allocate=space=nowhere 2>&1 | FileCheck %s -DSAYS="unknown space 'nowhere'"
// RUN: not smem-opt %s --smem-insert-barriers=hazards=x 2>&1 | FileCheck %s -DSAYS="unknown hazards 'x'"
// RUN: not smem-opt %s --smem-insert-barriers 2>&1 | FileCheck %s -DSAYS="run smem-allocate first"
// RUN: echo --smem-pipeline=target=sm_1 > %t.flags
// RUN: not smem-opt %s @%t.flags 2>&1 | FileCheck %s -DSAYS="unknown target 'sm_1'"
// RUN: not smem-opt %s --smem-lower 2>&1 | FileCheck %s -DSAYS="run smem-allocate first"
// CHECK: options.mlir:{{.*}} error: {{.*}}[[SAYS]]
// CHECK-NOT: arena_size

// RUN: not smem-opt %s --smem-pipeline=colour=red 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: no such option colour

// RUN: smem-opt %s --smem-allocate="target=sm_90a capacity=64" | FileCheck %s --check-prefix=BOTH
// BOTH: smem.capacity = 64 {{.*}}smem.target = "sm_90a"

// A new plan leaves nothing of the old one.
// RUN: smem-opt %s --smem-allocate > %t
// RUN: smem-opt %s --smem-allocate="target=sm_80 capacity=64" --smem-allocate | diff %t -

func.func @kernel() {
  %a = memref.alloc() : memref<8xf32, 3>
  return
}

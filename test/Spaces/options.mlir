// RUN: not smem-opt %s --smem-assign-spaces 2>&1 | FileCheck --check-prefix=LIMIT %s
// RUN: not smem-opt %s --smem-assign-spaces="capacity=8 machine=tpu" 2>&1 | FileCheck --check-prefix=MACHINE %s
// RUN: not smem-opt %s --smem-assign-spaces="capacity=8 slow-bandwidth=0" 2>&1 | FileCheck --check-prefix=RATE %s
// RUN: not smem-opt %s --smem-assign-spaces="capacity=8 least-overlap=99" 2>&1 | FileCheck --check-prefix=OVERLAP %s
// RUN: not smem-opt %s --smem-assign-spaces="capacity=8 space=0" 2>&1 | FileCheck --check-prefix=SPACE %s
// RUN: not smem-opt %s --smem-lower=copies=late 2>&1 | FileCheck --check-prefix=COPIES %s

// LIMIT: error: the fast memory needs a target or a capacity
// MACHINE: error: unknown machine 'tpu'; use one of npu, dsp, gpu
// RATE: error: slow-bandwidth must be from 0.001
// OVERLAP: error: overlaps cannot be negative, nor the least above the greatest
// SPACE: error: the fast memory cannot be the default or the private space
// COPIES: error: unknown copies 'late'; use one of start, wait, dma

func.func @f() {
  return
}

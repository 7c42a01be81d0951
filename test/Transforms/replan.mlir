// A plan that the verifier does not accept is made again, without the proofs
// about parts, and with the pipeline's options.

// RUN: smem-opt %s --smem-verify=replan={target=sm_80} 2>&1 | FileCheck %s
// CHECK: warning: the verifier has not accepted the first plan
// CHECK-SAME: its objection: {{.*}}may have overwritten
// CHECK-NOT: error
// CHECK: module attributes {smem.conservative}
// CHECK: smem.arena_size = 192 {{.*}}smem.target = "sm_80"

// RUN: not smem-opt %s --smem-verify 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: error: {{.*}}may have overwritten

// RUN: smem-opt %s --smem-pipeline=target=sm_80 --dump-pass-pipeline 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PIPELINE --implicit-check-not=conservative
// PIPELINE: smem-verify{replan={{.*}}target=sm_80
// PIPELINE: smem.arena_size = 128

func.func @kernel(%x: f32, %i: index)
    attributes {gpu.kernel, smem.arena_size = 128} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = memref.alloc() {smem.offset = 0, smem.size = 128} : memref<2x16xf32, 3>
  %late = memref.alloc() {smem.offset = 64, smem.size = 64} : memref<16xf32, 3>
  memref.store %x, %pair[%i, %i] : memref<2x16xf32, 3>
  %0 = memref.load %pair[%c0, %i] : memref<2x16xf32, 3>
  memref.store %0, %late[%i] : memref<16xf32, 3>
  %1 = memref.load %pair[%c1, %i] : memref<2x16xf32, 3>
  return
}

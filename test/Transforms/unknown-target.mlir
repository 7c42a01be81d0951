// On sm_90 an unknown op may use TMA. The analysis from before the target was
// recorded does not know that, so no later pass may use it.

// RUN: smem-opt %s --smem-pipeline=target=sm_90 | FileCheck %s
// RUN: smem-opt %s --smem-pipeline=target=sm_80 | FileCheck %s --check-prefix=OLDER
// RUN: smem-opt %s --smem-print-analysis="of=hazards target=sm_90" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PRINTED
// RUN: smem-opt %s %{plan} --smem-print-analysis="of=hazards target=sm_90" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PRINTED
// CHECK: nvvm.fence.proxy
// OLDER-NOT: nvvm.fence.proxy
// PRINTED: remark: write after write with no proxy fence

func.func private @opaque(memref<64xf32, 3>)

func.func @kernel(%i: index, %x: f32) attributes {gpu.kernel} {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  memref.store %x, %a[%i] : memref<64xf32, 3>
  call @opaque(%b) : (memref<64xf32, 3>) -> ()
  return
}

// The timer has a row for each analysis that a pass could not take over.

// DEFINE: %{run} = smem-opt %s --mlir-timing --mlir-disable-threading -o /dev/null
// DEFINE: %{check} = 2>&1 | FileCheck %s --implicit-check-not=AnalysisCache --check-prefix

// RUN: %{run} --smem-pipeline=strategy=no-reuse %{check}=ONCE
// ONCE: SmemAllocate
// ONCE-NEXT: AnalysisCache
// ONCE: SmemLower

// RUN: %{run} --smem-pipeline %{check}=BARRIER
// BARRIER: SmemAllocate
// BARRIER-NEXT: AnalysisCache
// BARRIER: SmemLower
// BARRIER-NEXT: AnalysisCache

// A second plan is made without the barriers of the first, but must keep them.
// RUN: smem-opt %s %{plan} %{plan} | FileCheck %s --check-prefix=TWICE
// TWICE-COUNT-1: smem.inserted
// TWICE-NOT: smem.inserted

func.func @kernel(%i: index, %x: f32) attributes {gpu.kernel} {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  memref.store %x, %a[%i] : memref<64xf32, 3>
  memref.store %x, %b[%i] : memref<64xf32, 3>
  return
}

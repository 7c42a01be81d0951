// A copy keeps its bytes until its wait.

// RUN: smem-opt --verify-diagnostics --smem-verify %s

func.func @f(%x: f32, %slow: memref<4xf32>) attributes {smem.arena_size = 16, smem.space = 1} {
  // expected-note @+1 {{buffer}}
  %a = memref.alloc() {smem.offset = 0, smem.size = 16} : memref<4xf32, 1>
  // expected-note @+1 {{buffer}}
  %b = memref.alloc() {smem.offset = 0, smem.size = 16} : memref<4xf32, 1>
  linalg.fill ins(%x : f32) outs(%a : memref<4xf32, 1>)
  // expected-note @+1 {{'smem.copy_start'}}
  smem.copy_start %a to %slow : memref<4xf32, 1> to memref<4xf32>
  // expected-error @+1 {{while an access to another buffer may be in flight}}
  linalg.fill ins(%x : f32) outs(%b : memref<4xf32, 1>)
  smem.copy_wait %a to %slow : memref<4xf32, 1> to memref<4xf32>
  return
}

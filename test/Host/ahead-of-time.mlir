// The output runs under stock MLIR alone, from a slab that is a global.

// RUN: smem-opt %s --smem-plan-host | sed 's,^ *module {$,module { memref.global "private" @slab : memref<32xi8> = uninitialized {alignment = 16} func.func @main() -> f32 { %%s = memref.get_global @slab : memref<32xi8> %%r = call @sum(%%s) : (memref<32xi8>) -> f32 return %%r : f32 },' \
// RUN:   | mlir-opt --convert-linalg-to-loops --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts -o %t
// RUN: not grep malloc %t
// RUN: mlir-runner %t | FileCheck %s
// CHECK: 8.000000e+00

!t = memref<4xf32>
func.func @sum() -> f32 {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  %c = memref.alloc() : !t
  linalg.fill ins(%two : f32) outs(%a : !t)
  linalg.add ins(%a, %a : !t, !t) outs(%b : !t)
  linalg.add ins(%b, %b : !t, !t) outs(%c : !t)
  %r = memref.load %c[%c0] : !t
  return %r : f32
}

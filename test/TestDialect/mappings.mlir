// A mapping attribute says its level through an interface.

// RUN: smem-foreign-opt %s %{plan} | FileCheck %s

// CHECK-LABEL: @blocks{{.*}}arena_size = 256
func.func @blocks(%i: index, %x: f32) {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%j) in (4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#foreign.place<true>]}
  return
}

// CHECK-LABEL: @threads{{.*}}arena_size = 512
func.func @threads(%i: index, %x: f32) {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%j) in (4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#foreign.place<false>]}
  return
}

// A function that uses shared memory only in a loop over blocks is a kernel.
// RUN: smem-opt %s --allow-unregistered-dialect --split-input-file \
// RUN:   --smem-pipeline --verify-diagnostics -o /dev/null
// RUN: smem-opt %s --allow-unregistered-dialect --split-input-file \
// RUN:   --smem-allocate --verify-diagnostics | FileCheck %s

// Upstream's mapping is known.
// CHECK-LABEL: func @upstream(
// CHECK-SAME: smem.arena_size = 256
// CHECK: mapping = [#gpu.block<y>, #gpu.block<x>]
func.func @upstream(%i: index, %x: f32) {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%y, %z) in (4, 4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  return
}

// -----

// So is IREE's.
// CHECK-LABEL: func @iree(
// CHECK-SAME: smem.arena_size = 256
// CHECK: mapping = [#iree_codegen.workgroup_mapping<y>, #iree_codegen.workgroup_mapping<x>]
func.func @iree(%i: index, %x: f32) {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%y, %z) in (4, 4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#iree_codegen.workgroup_mapping<y>, #iree_codegen.workgroup_mapping<x>]}
  return
}

// -----

// Any other can be declared.
// CHECK-LABEL: func @declared(
// CHECK-SAME: smem.arena_size = 256
// CHECK: mapping = [#my.place<y>, #my.place<x>]
func.func @declared(%i: index, %x: f32)
    attributes {smem.mapping_levels = {my.place = "blocks"}} {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%y, %z) in (4, 4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#my.place<y>, #my.place<x>]}
  return
}

// -----

// Without that, its iterations may run at the same time in one block.
// CHECK-LABEL: func @undeclared(
// CHECK-SAME: smem.arena_size = 512
// CHECK: mapping = [#my.place<y>, #my.place<x>]
func.func @undeclared(%i: index, %x: f32) {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%y, %z) in (4, 4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#my.place<y>, #my.place<x>]}
  return
}

// -----

// Those of threads do.
// CHECK-LABEL: func @threads(
// CHECK-SAME: smem.arena_size = 512
// CHECK: mapping = [#my.place<y>, #my.place<x>]
func.func @threads(%i: index, %x: f32)
    attributes {smem.mapping_levels = {my.place = "threads"}} {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%y, %z) in (4, 4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#my.place<y>, #my.place<x>]}
  return
}

// -----

// One dimension is not known to go to blocks.
// CHECK-LABEL: func @mixed(
// CHECK-SAME: smem.arena_size = 512
// CHECK: mapping = [#gpu.block<y>, #my.place<x>]
func.func @mixed(%i: index, %x: f32) {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%y, %z) in (4, 4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#gpu.block<y>, #my.place<x>]}
  return
}

// -----

// An access outside the loop leaves the callers unknown.
// CHECK-LABEL: func @outside(
// CHECK-SAME: smem.arena_size = 512
// CHECK: mapping = [#gpu.block<y>, #gpu.block<x>]
func.func @outside(%i: index, %x: f32) {
  %a = memref.alloc() : memref<64xf32, 3>
  %b = memref.alloc() : memref<64xf32, 3>
  scf.forall (%y, %z) in (4, 4) {
    memref.store %x, %a[%i] : memref<64xf32, 3>
    memref.store %x, %b[%i] : memref<64xf32, 3>
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  memref.store %x, %a[%i] : memref<64xf32, 3>
  return
}

// -----

// expected-error @below {{must be a dictionary of "blocks" or "threads"}}
func.func private @warps() attributes {smem.mapping_levels = {my.place = "warps"}}

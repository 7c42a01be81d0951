// Nothing tells LLVM that two views of one arena are separate objects.

// RUN: smem-opt %s --split-input-file --smem-pipeline=target=sm_80 | FileCheck %s
// RUN: smem-opt %S/Inputs/distinct-objects.mlir --smem-pipeline=target=sm_80 \
// RUN:   | mlir-opt --gpu-lower-to-nvvm-pipeline="cubin-chip=sm_80 cubin-features=+ptx80 cubin-format=isa" \
// RUN:   | FileCheck %s --check-prefix=PTX
// PTX: ld.shared{{.*}}ld.shared

!data = memref<64xf32>
!tile = memref<64xf32, 3>

gpu.module @kernels {
  // CHECK-LABEL: func private @in_callee(
  // CHECK-NOT: llvm.noalias
  // CHECK-SAME: memref<64xf32> {llvm.noalias})
  // CHECK: memref.distinct_objects %arg0, %arg2 :
  func.func private @in_callee(%a: !tile {llvm.noalias}, %b: !data {llvm.noalias},
                               %out: !data {llvm.noalias}) {
    %x, %y, %z = memref.distinct_objects %a, %b, %out : !tile, !data, !data
    memref.copy %x, %y : !tile to !data
    memref.copy %y, %z : !data to !data
    return
  }

  // The pin keeps both tiles in one global. The promises about other memory stay.
  // CHECK-LABEL: func @kernel(
  // CHECK-SAME: {llvm.noalias}
  // CHECK: memref.distinct_objects %arg0, %arg1 :
  // CHECK-NOT: memref.distinct_objects
  // CHECK: call @in_callee
  gpu.func @kernel(%in: !data {llvm.noalias}, %out: !data, %p: i1)
      workgroup(%first: !tile, %second: !tile {smem.pinned_offset = 256 : i64}) kernel {
    %from, %to = memref.distinct_objects %in, %out : !data, !data
    %one = memref.memory_space_cast %first : !tile to !data
    %other = memref.memory_space_cast %second : !tile to !data
    %either = arith.select %p, %one, %in : !data
    %x, %y = memref.distinct_objects %either, %other : !data, !data
    memref.copy %from, %x : !data to !data
    func.call @in_callee(%first, %y, %to) : (!tile, !data, !data) -> ()
    gpu.return
  }
}

// -----

// A caller in another module may pass two views of its arena.
// CHECK-LABEL: func @library(
// CHECK-NOT: memref.distinct_objects
// CHECK: return
gpu.module @library {
  func.func @library(%a: memref<4xf32, 3>, %b: memref<4xf32, 3>) {
    %x, %y = memref.distinct_objects %a, %b : memref<4xf32, 3>, memref<4xf32, 3>
    memref.copy %x, %y : memref<4xf32, 3> to memref<4xf32, 3>
    return
  }
}

// -----

#domain = #llvm.alias_scope_domain<id = distinct[0]<>>
#scope = #llvm.alias_scope<id = distinct[1]<>, domain = #domain>

// CHECK-LABEL: func @scopes(
// CHECK: llvm.store %{{.*}}, %{{[0-9]+}} : f32, !llvm.ptr<3>
// CHECK: llvm.store %{{.*}}, %arg1 {noalias_scopes
gpu.module @kernels {
  gpu.func @scopes(%x: f32, %out: !llvm.ptr) workgroup(%a: memref<4xf32, 3>,
      %b: memref<4xf32, 3> {smem.pinned_offset = 16 : i64}) kernel {
    %index = memref.extract_aligned_pointer_as_index %a : memref<4xf32, 3> -> index
    %word = arith.index_cast %index : index to i64
    %pointer = llvm.inttoptr %word : i64 to !llvm.ptr<3>
    llvm.store %x, %pointer {alias_scopes = [#scope]} : f32, !llvm.ptr<3>
    llvm.store %x, %out {noalias_scopes = [#scope]} : f32, !llvm.ptr
    gpu.return
  }
}

// -----

!tile = memref<64xf32, 3>

gpu.module @kernels {
  // Each buffer has become a global, so the promises are as true as they were.
  // CHECK-LABEL: func private @own_callee(
  // CHECK-SAME: {llvm.noalias}
  func.func private @own_callee(%a: !tile {llvm.noalias}, %b: !tile) {
    memref.copy %a, %b : !tile to !tile
    return
  }

  // CHECK-LABEL: func private @common_callee(
  // CHECK-NOT: llvm.noalias
  func.func private @common_callee(%a: !tile {llvm.noalias}, %b: !tile) {
    memref.copy %a, %b : !tile to !tile
    return
  }

  // CHECK-LABEL: func @public_callee(
  // CHECK-NOT: llvm.noalias
  func.func @public_callee(%a: !tile {llvm.noalias}, %b: !tile) {
    memref.copy %a, %b : !tile to !tile
    return
  }

  // CHECK-LABEL: func @unshared(
  // CHECK: memref.distinct_objects
  gpu.func @unshared() workgroup(%a: !tile, %b: !tile) kernel {
    %x, %y = memref.distinct_objects %a, %b : !tile, !tile
    func.call @own_callee(%x, %y) : (!tile, !tile) -> ()
    func.call @common_callee(%x, %y) : (!tile, !tile) -> ()
    func.call @public_callee(%x, %y) : (!tile, !tile) -> ()
    gpu.return
  }

  // CHECK-LABEL: func @pinned(
  // CHECK-NOT: memref.distinct_objects
  gpu.func @pinned() workgroup(%a: !tile, %b: !tile {smem.pinned_offset = 256 : i64}) kernel {
    %x, %y = memref.distinct_objects %a, %b : !tile, !tile
    func.call @common_callee(%x, %y) : (!tile, !tile) -> ()
    gpu.return
  }

  // Two instances of one allocation have the same bytes.
  // CHECK-LABEL: func @instances(
  // CHECK-NOT: memref.distinct_objects
  gpu.func @instances(%n: index) workgroup(%first: !tile) kernel {
    %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> !tile {
      %new = memref.alloc() : !tile
      %x, %y = memref.distinct_objects %old, %new : !tile, !tile
      smem.keep_alive %first : !tile
      scf.yield %new : !tile
    }
    gpu.return
  }

  // The two names become one global.
  memref.global @one : memref<0xf32, 3>
  memref.global @other : memref<0xf32, 3>
  // CHECK-LABEL: func @dynamic(
  // CHECK-NOT: memref.distinct_objects
  gpu.func @dynamic() workgroup(%a: !tile) kernel {
    %one = memref.get_global @one : memref<0xf32, 3>
    %other = memref.get_global @other : memref<0xf32, 3>
    %x, %y = memref.distinct_objects %one, %other : memref<0xf32, 3>, memref<0xf32, 3>
    gpu.return
  }
}

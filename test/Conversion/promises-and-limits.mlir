// What would be false of an arena goes, and what lies beside it counts.

// RUN: smem-opt %s --split-input-file --smem-pipeline --verify-diagnostics | FileCheck %s

// The global becomes an argument.
// CHECK-LABEL: func private @put
// CHECK-NOT: memory_effects
// CHECK: return
gpu.module @kernels {
  memref.global "private" @table : memref<64xf32, 3> = uninitialized

  func.func private @put(%x: f32, %i: index) attributes {
      memory_effects = #llvm.memory_effects<other = readwrite, argMem = none, inaccessibleMem = none,
                                            errnoMem = none, targetMem0 = none, targetMem1 = none>} {
    %table = memref.get_global @table : memref<64xf32, 3>
    memref.store %x, %table[%i] : memref<64xf32, 3>
    return
  }

  gpu.func @kernel(%x: f32, %i: index) kernel {
    func.call @put(%x, %i) : (f32, index) -> ()
    gpu.return
  }
}

// -----

// The pin keeps both buffers in one global.
// CHECK-LABEL: @separate_storage
// CHECK-NOT: "separate_storage"
// CHECK: gpu.return
gpu.module @kernels {
  gpu.func @separate_storage() workgroup(%a: memref<64xf32, 3>,
      %b: memref<64xf32, 3> {smem.pinned_offset = 256 : i64}) kernel {
    %0 = memref.extract_aligned_pointer_as_index %a : memref<64xf32, 3> -> index
    %1 = memref.extract_aligned_pointer_as_index %b : memref<64xf32, 3> -> index
    %2 = arith.index_cast %0 : index to i64
    %3 = arith.index_cast %1 : index to i64
    %p = llvm.inttoptr %2 : i64 to !llvm.ptr<3>
    %q = llvm.inttoptr %3 : i64 to !llvm.ptr<3>
    %true = arith.constant true
    llvm.intr.assume %true ["separate_storage"(%p, %q : !llvm.ptr<3>, !llvm.ptr<3>)] : i1
    gpu.return
  }
}

// -----

// With the assembly's bytes, the arena cannot be static. Printing takes no dynamic memory.
// CHECK: memref.global @__smem_beside_assembly : memref<0xi8, 3> {{.*}}smem.size = 40000
gpu.module @kernels {
  llvm.func @vprintf(!llvm.ptr, !llvm.ptr) -> i32

  gpu.func @beside_assembly(%x: i8, %i: index, %format: !llvm.ptr) kernel {
    llvm.inline_asm has_side_effects "{ .shared .align 4 .b32 own[5000]; st.shared.u32 [own], 1; }", "" : () -> ()
    %a = memref.alloc() : memref<40000xi8, 3>
    memref.store %x, %a[%i] : memref<40000xi8, 3>
    %n = llvm.call @vprintf(%format, %format) : (!llvm.ptr, !llvm.ptr) -> i32
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @any_block() kernel {
    %n = gpu.block_dim x
    // expected-error @below {{declare 'known_block_size'}}
    %a = memref.alloc(%n) : memref<?xf32, 3>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // expected-error @below {{no launch can pass the 4294967296 bytes}}
  gpu.func @huge(%x: f32, %i: index) kernel {
    %a = memref.alloc() : memref<1073741824xf32, 3>
    memref.store %x, %a[%i] : memref<1073741824xf32, 3>
    gpu.return
  }
}

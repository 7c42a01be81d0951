// Addresses that are made of lanes, warps and registers. Each kernel writes %a,
// then %b, then %a again, and reads %a. The two share exactly if that second
// write is complete. The verifier must refuse all other kernels once their
// buffers overlap.

// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s %{plan} --mlir-print-debuginfo \
// RUN:   | sed 's/smem.offset = [0-9]*/smem.offset = 0/' \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG
// RUN: smem-opt %s --smem-allocate=target=sm_80 --smem-insert-barriers --smem-verify \
// RUN:   | FileCheck %s --check-prefix=GIVEN

!t = memref<128xf32, 3>

// CHECK-LABEL: @any_size({{.*}}arena_size = 512
func.func @any_size(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 16, 4, 2>} {
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %warp = gpu.subgroup_id : index
  %lane = gpu.lane_id
  %size = gpu.subgroup_size : index
  %base = arith.muli %warp, %size : index
  %id = arith.addi %base, %lane : index
  memref.store %x, %a[%id] : !t
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @presumed_size({{.*}}arena_size = 1024
// GIVEN-LABEL: @presumed_size({{.*}}arena_size = 512
// WRONG-DAG: loc("presumed_size"){{.*}}may have overwritten
func.func @presumed_size(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c32 = arith.constant 32 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %warp = gpu.subgroup_id : index
  %lane = gpu.lane_id
  %base = arith.muli %warp, %c32 : index
  %id = arith.addi %base, %lane : index
  memref.store %x, %a[%id] : !t
  gpu.barrier
  smem.keep_alive %a : !t loc("presumed_size")
  return
}

// CHECK-LABEL: @declared_size({{.*}}arena_size = 512
func.func @declared_size(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c32 = arith.constant 32 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %warp = gpu.subgroup_id : index
  %lane = gpu.lane_id upper_bound 32
  %base = arith.muli %warp, %c32 : index
  %id = arith.addi %base, %lane : index
  memref.store %x, %a[%id] : !t
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

gpu.module @for_nvidia [#nvvm.target<chip = "sm_90">] {
  // CHECK-LABEL: @nvidia({{.*}}arena_size = 512
  func.func @nvidia(%x: f32, %i: index)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
    %c32 = arith.constant 32 : index
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i] : !t
    gpu.barrier
    memref.store %x, %b[%i] : !t
    gpu.barrier
    %warp = gpu.subgroup_id : index
    %lane = gpu.lane_id
    %base = arith.muli %warp, %c32 : index
    %id = arith.addi %base, %lane : index
    memref.store %x, %a[%id] : !t
    gpu.barrier
    smem.keep_alive %a : !t
    return
  }
}

gpu.module @for_cdna [#rocdl.target<chip = "gfx942">] {
  // CHECK-LABEL: @cdna({{.*}}arena_size = 512
  func.func @cdna(%x: f32, %i: index)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
    %c64 = arith.constant 64 : index
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i] : !t
    gpu.barrier
    memref.store %x, %b[%i] : !t
    gpu.barrier
    %warp = gpu.subgroup_id : index
    %lane = gpu.lane_id
    %base = arith.muli %warp, %c64 : index
    %id = arith.addi %base, %lane : index
    memref.store %x, %a[%id] : !t
    gpu.barrier
    smem.keep_alive %a : !t
    return
  }
}

gpu.module @for_cdna_with_narrow_warps [#rocdl.target<chip = "gfx942">] {
  // CHECK-LABEL: @cdna_with_narrow_warps({{.*}}arena_size = 1024
  // WRONG-DAG: loc("cdna_with_narrow_warps"){{.*}}may have overwritten
  func.func @cdna_with_narrow_warps(%x: f32, %i: index)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
    %c32 = arith.constant 32 : index
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i] : !t
    gpu.barrier
    memref.store %x, %b[%i] : !t
    gpu.barrier
    %warp = gpu.subgroup_id : index
    %lane = gpu.lane_id
    %base = arith.muli %warp, %c32 : index
    %id = arith.addi %base, %lane : index
    memref.store %x, %a[%id] : !t
    gpu.barrier
    smem.keep_alive %a : !t loc("cdna_with_narrow_warps")
    return
  }
}

gpu.module @for_rdna [#rocdl.target<chip = "gfx1100">] {
  // CHECK-LABEL: @rdna({{.*}}arena_size = 1024
  // WRONG-DAG: loc("rdna"){{.*}}may have overwritten
  func.func @rdna(%x: f32, %i: index)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
    %c32 = arith.constant 32 : index
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i] : !t
    gpu.barrier
    memref.store %x, %b[%i] : !t
    gpu.barrier
    %warp = gpu.subgroup_id : index
    %lane = gpu.lane_id
    %base = arith.muli %warp, %c32 : index
    %id = arith.addi %base, %lane : index
    memref.store %x, %a[%id] : !t
    gpu.barrier
    smem.keep_alive %a : !t loc("rdna")
    return
  }
}

// CHECK-LABEL: @rows_by_warp({{.*}}arena_size = 512
func.func @rows_by_warp(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %warp = gpu.subgroup_id : index
  %warps = gpu.num_subgroups : index
  %lane = gpu.lane_id
  %size = gpu.subgroup_size : index
  scf.for %row = %warp to %c4 step %warps {
    scf.for %column = %lane to %c32 step %size {
      %id = affine.linearize_index [%row, %column] by (4, 32) : index
      memref.store %x, %a[%id] : !t
    }
  }
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @nvvm_registers({{.*}}arena_size = 512
func.func @nvvm_registers(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c127 = arith.constant 127 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %mask = llvm.mlir.constant(127 : i32) : i32
  %low = llvm.and %tid, %mask : i32
  %wide = llvm.zext %low : i32 to i64
  %id = index.casts %wide : i64 to index
  %mirror = index.sub %c127, %id
  memref.store %x, %a[%mirror] : !t
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @rocdl_registers({{.*}}arena_size = 512
func.func @rocdl_registers(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c127 = arith.constant 127 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %tid = rocdl.workitem.id.x : i32
  %mask = llvm.mlir.constant(127 : i32) : i32
  %low = llvm.and %tid, %mask : i32
  %wide = llvm.zext %low : i32 to i64
  %id = index.casts %wide : i64 to index
  %mirror = index.sub %c127, %id
  memref.store %x, %a[%mirror] : !t
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @other_dimension({{.*}}arena_size = 1024
// WRONG-DAG: loc("other_dimension"){{.*}}may have overwritten
func.func @other_dimension(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c127 = arith.constant 127 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %tid = nvvm.read.ptx.sreg.tid.y : i32
  %mask = llvm.mlir.constant(127 : i32) : i32
  %low = llvm.and %tid, %mask : i32
  %wide = llvm.zext %low : i32 to i64
  %id = index.casts %wide : i64 to index
  %mirror = index.sub %c127, %id
  memref.store %x, %a[%mirror] : !t
  gpu.barrier
  smem.keep_alive %a : !t loc("other_dimension")
  return
}

// CHECK-LABEL: @even_threads({{.*}}arena_size = 1024
// WRONG-DAG: loc("even_threads"){{.*}}may have overwritten
func.func @even_threads(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c127 = arith.constant 127 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %mask = llvm.mlir.constant(126 : i32) : i32
  %low = llvm.and %tid, %mask : i32
  %wide = llvm.zext %low : i32 to i64
  %id = index.casts %wide : i64 to index
  %mirror = index.sub %c127, %id
  memref.store %x, %a[%mirror] : !t
  gpu.barrier
  smem.keep_alive %a : !t loc("even_threads")
  return
}

gpu.module @for_place_of_the_warp [#nvvm.target<chip = "sm_90">] {
  // CHECK-LABEL: @place_of_the_warp({{.*}}arena_size = 1024
  // WRONG-DAG: loc("place_of_the_warp"){{.*}}may have overwritten
  func.func @place_of_the_warp(%x: f32, %i: index)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
    %c32 = arith.constant 32 : index
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i] : !t
    gpu.barrier
    memref.store %x, %b[%i] : !t
    gpu.barrier
    %place = nvvm.read.ptx.sreg.warpid : i32
    %warp = arith.index_cast %place : i32 to index
    %lane = gpu.lane_id
    %base = arith.muli %warp, %c32 : index
    %id = arith.addi %base, %lane : index
    memref.store %x, %a[%id] : !t
    gpu.barrier
    smem.keep_alive %a : !t loc("place_of_the_warp")
    return
  }
}

// CHECK-LABEL: @any_block({{.*}}arena_size = 512
func.func @any_block(%x: f32, %i: index)
    attributes {gpu.kernel} {
  %c128 = arith.constant 128 : index
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i] : !t
  gpu.barrier
  memref.store %x, %b[%i] : !t
  gpu.barrier
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %ntid = nvvm.read.ptx.sreg.ntid.x : i32
  %first = arith.index_cast %tid : i32 to index
  %step = arith.index_cast %ntid : i32 to index
  scf.for %id = %first to %c128 step %step {
    memref.store %x, %a[%id] : !t
  }
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// Ops that write a whole tile, a column or a row at once. Each kernel writes
// %a, then %b, then %a again, and reads %a. The two share all bytes exactly
// if that second write is complete. The verifier must refuse all other kernels
// once their buffers have one offset.

// RUN: smem-opt %s %{plan} | FileCheck %s
// RUN: smem-opt %s %{plan} --mlir-print-debuginfo \
// RUN:   | sed 's/smem.offset = [0-9]*/smem.offset = 0/' \
// RUN:   | not smem-opt --smem-verify 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRONG

!t = memref<16x64xf32, 3>
!tall = memref<64x16xf32, 3>
!fragment = !gpu.mma_matrix<16x16xf32, "COp">
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<64x16xf32>>

// CHECK-LABEL: @columns({{.*}}arena_size = 4096
func.func @columns(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %v = vector.broadcast %x : f32 to vector<16xf32>
  vector.transfer_write %v, %a[%c0, %t]
      {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : vector<16xf32>, !t
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @short_columns({{.*}}arena_size = 4352
// WRONG-DAG: loc("short_columns"){{.*}}may have overwritten
func.func @short_columns(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %v = vector.broadcast %x : f32 to vector<15xf32>
  vector.transfer_write %v, %a[%c0, %t]
      {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : vector<15xf32>, !t
  gpu.barrier
  smem.keep_alive %a : !t loc("short_columns")
  return
}

// CHECK-LABEL: @matrices({{.*}}arena_size = 4096
func.func @matrices(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %m = gpu.subgroup_mma_constant_matrix %x : !fragment
  %warp = arith.divui %t, %c32 : index
  %column = arith.muli %warp, %c16 : index
  gpu.subgroup_mma_store_matrix %m, %a[%c0, %column] {leadDimension = 64 : index} : !fragment, !t
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @three_matrices({{.*}}arena_size = 8192
// WRONG-DAG: loc("three_matrices"){{.*}}may have overwritten
func.func @three_matrices(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 96, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %m = gpu.subgroup_mma_constant_matrix %x : !fragment
  %warp = arith.divui %t, %c32 : index
  %column = arith.muli %warp, %c16 : index
  gpu.subgroup_mma_store_matrix %m, %a[%c0, %column] {leadDimension = 64 : index} : !fragment, !t
  gpu.barrier
  smem.keep_alive %a : !t loc("three_matrices")
  return
}

// CHECK-LABEL: @matrices_with_wrong_rows({{.*}}arena_size = 5056
// WRONG-DAG: loc("matrices_with_wrong_rows"){{.*}}may have overwritten
func.func @matrices_with_wrong_rows(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %m = gpu.subgroup_mma_constant_matrix %x : !fragment
  %warp = arith.divui %t, %c32 : index
  %column = arith.muli %warp, %c16 : index
  gpu.subgroup_mma_store_matrix %m, %a[%c0, %column] {leadDimension = 48 : index} : !fragment, !t
  gpu.barrier
  smem.keep_alive %a : !t loc("matrices_with_wrong_rows")
  return
}

// CHECK-LABEL: @matrices_of_one_lane({{.*}}arena_size = 8192
// WRONG-DAG: loc("matrices_of_one_lane"){{.*}}may have overwritten
func.func @matrices_of_one_lane(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %m = gpu.subgroup_mma_constant_matrix %x : !fragment
  %warp = arith.divui %t, %c32 : index
  %column = arith.muli %warp, %c16 : index
  %lane = arith.remui %t, %c32 : index
  %some = arith.cmpi eq, %lane, %c0 : index
  scf.if %some {
    gpu.subgroup_mma_store_matrix %m, %a[%c0, %column] {leadDimension = 64 : index} : !fragment, !t
  }
  gpu.barrier
  smem.keep_alive %a : !t loc("matrices_of_one_lane")
  return
}

// CHECK-LABEL: @matrices_of_half_warps({{.*}}arena_size = 8192
// WRONG-DAG: loc("matrices_of_half_warps"){{.*}}may have overwritten
func.func @matrices_of_half_warps(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %m = gpu.subgroup_mma_constant_matrix %x : !fragment
  %warp = arith.divui %t, %c16 : index
  %column = arith.muli %warp, %c16 : index
  gpu.subgroup_mma_store_matrix %m, %a[%c0, %column] {leadDimension = 64 : index} : !fragment, !t
  gpu.barrier
  smem.keep_alive %a : !t loc("matrices_of_half_warps")
  return
}

// CHECK-LABEL: @warpgroup({{.*}}arena_size = 4096
func.func @warpgroup(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 128, 1, 1>} {
  %a = memref.alloc() : !tall
  %b = memref.alloc() : !tall
  memref.store %x, %a[%i, %i] : !tall
  gpu.barrier
  memref.store %x, %b[%i, %i] : !tall
  gpu.barrier
  %sum = nvgpu.warpgroup.mma.init.accumulator -> !sum
  nvgpu.warpgroup.mma.store %sum, %a : !sum to !tall
  gpu.barrier
  smem.keep_alive %a : !tall
  return
}

// CHECK-LABEL: @warpgroup_of_short_rows({{.*}}arena_size = 8192
// WRONG-DAG: loc("warpgroup_of_short_rows"){{.*}}may have overwritten
func.func @warpgroup_of_short_rows(%x: f32, %i: index)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 32, 4, 1>} {
  %a = memref.alloc() : !tall
  %b = memref.alloc() : !tall
  memref.store %x, %a[%i, %i] : !tall
  gpu.barrier
  memref.store %x, %b[%i, %i] : !tall
  gpu.barrier
  %sum = nvgpu.warpgroup.mma.init.accumulator -> !sum
  nvgpu.warpgroup.mma.store %sum, %a : !sum to !tall
  gpu.barrier
  smem.keep_alive %a : !tall loc("warpgroup_of_short_rows")
  return
}

gpu.module @for_gathers [#rocdl.target<chip = "gfx942">] {
  // CHECK-LABEL: @gathers({{.*}}arena_size = 4096
  func.func @gathers(%x: f32, %i: index, %g: memref<1024xf32>)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i, %i] : !t
    gpu.barrier
    memref.store %x, %b[%i, %i] : !t
    gpu.barrier
    scf.for %row = %c0 to %c16 step %c1 {
      amdgpu.gather_to_lds %g[%t], %a[%row, %t] : f32, memref<1024xf32>, !t
    }
    amdgpu.memory_counter_wait load(0)
    gpu.barrier
    smem.keep_alive %a : !t
    return
  }
}

gpu.module @for_gathers_without_a_lane [#rocdl.target<chip = "gfx942">] {
  // CHECK-LABEL: @gathers_without_a_lane({{.*}}arena_size = 8192
  // WRONG-DAG: loc("gathers_without_a_lane"){{.*}}may have overwritten
  func.func @gathers_without_a_lane(%x: f32, %i: index, %g: memref<1024xf32>)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i, %i] : !t
    gpu.barrier
    memref.store %x, %b[%i, %i] : !t
    gpu.barrier
    scf.for %row = %c0 to %c16 step %c1 {
      %some = arith.cmpi ult, %t, %c63 : index
      scf.if %some {
        amdgpu.gather_to_lds %g[%t], %a[%row, %t] : f32, memref<1024xf32>, !t
      }
    }
    amdgpu.memory_counter_wait load(0)
    gpu.barrier
    smem.keep_alive %a : !t loc("gathers_without_a_lane")
    return
  }
}

gpu.module @for_gathers_of_half_a_wave [#rocdl.target<chip = "gfx942">] {
  // CHECK-LABEL: @gathers_of_half_a_wave({{.*}}arena_size = 8192
  // WRONG-DAG: loc("gathers_of_half_a_wave"){{.*}}may have overwritten
  func.func @gathers_of_half_a_wave(%x: f32, %i: index, %g: memref<1024xf32>)
      attributes {gpu.kernel, gpu.known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : !t
    %b = memref.alloc() : !t
    memref.store %x, %a[%i, %i] : !t
    gpu.barrier
    memref.store %x, %b[%i, %i] : !t
    gpu.barrier
    scf.for %row = %c0 to %c16 step %c1 {
      amdgpu.gather_to_lds %g[%t], %a[%row, %t] : f32, memref<1024xf32>, !t
    }
    amdgpu.memory_counter_wait load(0)
    gpu.barrier
    smem.keep_alive %a : !t loc("gathers_of_half_a_wave")
    return
  }
}

// CHECK-LABEL: @transfer({{.*}}arena_size = 4096
func.func @transfer(%x: f32, %i: index, %g: memref<1024xf32>)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %tag = memref.alloca() : memref<1xi32>
  %first = arith.cmpi eq, %t, %c0 : index
  scf.if %first {
    memref.dma_start %g[%c0], %a[%c0, %c0], %c1024, %tag[%c0] : memref<1024xf32>, !t, memref<1xi32>
    memref.dma_wait %tag[%c0], %c1024 : memref<1xi32>
  }
  gpu.barrier
  smem.keep_alive %a : !t
  return
}

// CHECK-LABEL: @short_transfer({{.*}}arena_size = 8192
// WRONG-DAG: loc("short_transfer"){{.*}}may have overwritten
func.func @short_transfer(%x: f32, %i: index, %g: memref<1024xf32>)
    attributes {gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1023 = arith.constant 1023 : index
  %t = gpu.thread_id x
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  memref.store %x, %a[%i, %i] : !t
  gpu.barrier
  memref.store %x, %b[%i, %i] : !t
  gpu.barrier
  %tag = memref.alloca() : memref<1xi32>
  %first = arith.cmpi eq, %t, %c0 : index
  scf.if %first {
    memref.dma_start %g[%c0], %a[%c0, %c0], %c1023, %tag[%c0] : memref<1024xf32>, !t, memref<1xi32>
    memref.dma_wait %tag[%c0], %c1023 : memref<1xi32>
  }
  gpu.barrier
  smem.keep_alive %a : !t loc("short_transfer")
  return
}

// Each of two blocks reads a value from the other's memory.

// RUN: smem-run --grid=4 --arg=0=1 --arg=1=1 %s
// RUN: not smem-run --arg=0=0 --arg=1=1 %s 2>&1 | FileCheck --check-prefix=EARLY %s
// RUN: not smem-run --arg=0=1 --arg=1=0 %s 2>&1 | FileCheck --check-prefix=LATE %s
// RUN: not smem-run --grid=3 %s 2>&1 | FileCheck --check-prefix=GRID %s
// RUN: not smem-run --warp-size=16 %s 2>&1 | FileCheck --check-prefix=WARP %s

// EARLY: race: {{.*}} of its cluster, which may not have started
// LATE: race: {{.*}} of its cluster, which may have ended
// GRID: a grid of 3, 1, 1 does not divide into clusters of 2, 1, 1
// WARP: a warp has 32 or 64 threads, and not 16

gpu.module @m {
  gpu.func @k(%before: i1, %after: i1) workgroup(%a: memref<i32, 3>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>,
                  known_cluster_size = array<i32: 2, 1, 1>} {
    %one = arith.constant 1 : i32
    %id = gpu.cluster_block_id x
    %rank = arith.index_cast %id : index to i32
    %other = arith.xori %rank, %one : i32
    memref.store %rank, %a[] : memref<i32, 3>
    scf.if %before {
      nvvm.cluster.arrive
      nvvm.cluster.wait
    }
    %address = memref.extract_aligned_pointer_as_index %a : memref<i32, 3> -> index
    %bits = arith.index_cast %address : index to i64
    %own = llvm.inttoptr %bits : i64 to !llvm.ptr<3>
    %remote = nvvm.mapa %own, %other : !llvm.ptr<3> -> !llvm.ptr<7>
    %value = llvm.load %remote : !llvm.ptr<7> -> i32
    %ok = arith.cmpi eq, %value, %other : i32
    cf.assert %ok, "value"
    scf.if %after {
      nvvm.cluster.arrive
      nvvm.cluster.wait
    }
    gpu.return
  }
}

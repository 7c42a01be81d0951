// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err

// NVVM's registers agree with the ids of the gpu dialect.
// CHECK: part 0: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 16, 4, 1>, known_grid_size = array<i32: 2, 3, 1>} {
    %thread = gpu.thread_id y
    %thread_bits = nvvm.read.ptx.sreg.tid.y : i32
    %thread_read = arith.index_cast %thread_bits : i32 to index
    %thread_ok = arith.cmpi eq, %thread, %thread_read : index
    cf.assert %thread_ok, "thread"
    %threads = gpu.block_dim x
    %threads_bits = nvvm.read.ptx.sreg.ntid.x : i32
    %threads_read = arith.index_cast %threads_bits : i32 to index
    %threads_ok = arith.cmpi eq, %threads, %threads_read : index
    cf.assert %threads_ok, "threads"
    %block = gpu.block_id y
    %block_bits = nvvm.read.ptx.sreg.ctaid.y : i32
    %block_read = arith.index_cast %block_bits : i32 to index
    %block_ok = arith.cmpi eq, %block, %block_read : index
    cf.assert %block_ok, "block"
    %blocks = gpu.grid_dim y
    %blocks_bits = nvvm.read.ptx.sreg.nctaid.y : i32
    %blocks_read = arith.index_cast %blocks_bits : i32 to index
    %blocks_ok = arith.cmpi eq, %blocks, %blocks_read : index
    cf.assert %blocks_ok, "blocks"
    %lane = gpu.lane_id
    %lane_bits = nvvm.read.ptx.sreg.laneid : i32
    %lane_read = arith.index_cast %lane_bits : i32 to index
    %lane_ok = arith.cmpi eq, %lane, %lane_read : index
    cf.assert %lane_ok, "lane"
    %lanes = gpu.subgroup_size : index
    %lanes_bits = nvvm.read.ptx.sreg.warpsize : i32
    %lanes_read = arith.index_cast %lanes_bits : i32 to index
    %lanes_ok = arith.cmpi eq, %lanes, %lanes_read : index
    cf.assert %lanes_ok, "lanes"
    gpu.return
  }
}

// -----

// So do ROCDL's, and the module's target decides the size of a warp.
// CHECK: part 1: clean
gpu.module @m [#rocdl.target<chip = "gfx942">] {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 32, 4, 1>, known_grid_size = array<i32: 2, 3, 1>} {
    %thread = gpu.thread_id y
    %thread_bits = rocdl.workitem.id.y : i32
    %thread_read = arith.index_cast %thread_bits : i32 to index
    %thread_ok = arith.cmpi eq, %thread, %thread_read : index
    cf.assert %thread_ok, "thread"
    %threads = gpu.block_dim x
    %threads_bits = rocdl.workgroup.dim.x : i32
    %threads_read = arith.index_cast %threads_bits : i32 to index
    %threads_ok = arith.cmpi eq, %threads, %threads_read : index
    cf.assert %threads_ok, "threads"
    %block = gpu.block_id y
    %block_bits = rocdl.workgroup.id.y : i32
    %block_read = arith.index_cast %block_bits : i32 to index
    %block_ok = arith.cmpi eq, %block, %block_read : index
    cf.assert %block_ok, "block"
    %blocks = gpu.grid_dim y
    %blocks_bits = rocdl.grid.dim.y : i32
    %blocks_read = arith.index_cast %blocks_bits : i32 to index
    %blocks_ok = arith.cmpi eq, %blocks, %blocks_read : index
    cf.assert %blocks_ok, "blocks"
    %lanes = arith.constant 64 : index
    %lanes_bits = rocdl.wavefrontsize : i32
    %lanes_read = arith.index_cast %lanes_bits : i32 to index
    %lanes_ok = arith.cmpi eq, %lanes, %lanes_read : index
    cf.assert %lanes_ok, "lanes"
    %all = arith.constant -1 : i32
    %none = arith.constant 0 : i32
    %low = rocdl.mbcnt.lo %all, %none : (i32, i32) -> i32
    %both = rocdl.mbcnt.hi %all, %low : (i32, i32) -> i32
    %counted = arith.index_cast %both : i32 to index
    %lane = gpu.lane_id
    %lane_ok = arith.cmpi eq, %lane, %counted : index
    cf.assert %lane_ok, "lane"
    gpu.return
  }
}

// -----

// The target of a plan does too.
// CHECK: part 2: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, smem.target = "gfx942"} {
    %c64 = arith.constant 64 : index
    %lanes = gpu.subgroup_size : index
    %lanes_ok = arith.cmpi eq, %lanes, %c64 : index
    cf.assert %lanes_ok, "lanes"
    gpu.return
  }
}

// -----

// This register is not the warp's number in its block.
// CHECK: part 3: bad-input
// ERR: error: cannot run 'nvvm.read.ptx.sreg.warpid'
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %slot = nvvm.read.ptx.sreg.warpid : i32
    gpu.return
  }
}

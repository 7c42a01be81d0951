// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// Most of these kernels record which thread runs each iteration.

// Each axis has its own id.
// CHECK: part 0: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 16, 4, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %width = gpu.block_dim x
    %row = arith.muli %y, %width : index
    %thread = arith.addi %row, %x : index
    %owners = memref.alloc() : memref<32xindex, 3>
    scf.forall (%i, %j) in (4, 8) {
      %at = affine.apply affine_map<(i, j) -> (i * 8 + j)>(%i, %j)
      memref.store %thread, %owners[%at] : memref<32xindex, 3>
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
    gpu.barrier
    scf.for %n = %c0 to %c32 step %c1 {
      %owner = memref.load %owners[%n] : memref<32xindex, 3>
      %wanted = affine.apply affine_map<(n) -> (n floordiv 8 * 16 + n mod 8)>(%n)
      %owner_ok = arith.cmpi eq, %owner, %wanted : index
      cf.assert %owner_ok, "owner"
    }
    gpu.return
  }
}

// -----

// A linear mapping counts from its lowest dimension, and further iterations go
// round.
// CHECK: part 1: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 16, 4, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %c128 = arith.constant 128 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %width = gpu.block_dim x
    %row = arith.muli %y, %width : index
    %thread = arith.addi %row, %x : index
    %owners = memref.alloc() : memref<128xindex, 3>
    scf.forall (%i, %j) in (16, 8) {
      %at = affine.apply affine_map<(i, j) -> (j * 16 + i)>(%i, %j)
      memref.store %thread, %owners[%at] : memref<128xindex, 3>
    } {mapping = [#gpu.thread<linear_dim_0>, #gpu.thread<linear_dim_1>]}
    gpu.barrier
    scf.for %n = %c0 to %c128 step %c1 {
      %owner = memref.load %owners[%n] : memref<128xindex, 3>
      %wanted = affine.apply affine_map<(n) -> (n mod 64)>(%n)
      %owner_ok = arith.cmpi eq, %owner, %wanted : index
      cf.assert %owner_ok, "owner"
    }
    gpu.return
  }
}

// -----

// Threads along an axis that is not mapped stay idle.
// CHECK: part 2: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 16, 4, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %c30 = arith.constant 30 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %width = gpu.block_dim x
    %row = arith.muli %y, %width : index
    %thread = arith.addi %row, %x : index
    %owners = memref.alloc() : memref<30xindex, 3>
    scf.parallel (%i, %j) = (%c0, %c2) to (%c2, %c32) step (%c1, %c2) {
      %at = affine.apply affine_map<(i, j) -> (i * 15 + j floordiv 2 - 1)>(%i, %j)
      memref.store %thread, %owners[%at] : memref<30xindex, 3>
    } {mapping = [#gpu.loop_dim_map<processor = sequential, map = (d0) -> (d0), bound = (d0) -> (d0)>,
                  #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
    gpu.barrier
    scf.for %n = %c0 to %c30 step %c1 {
      %owner = memref.load %owners[%n] : memref<30xindex, 3>
      %wanted = affine.apply affine_map<(n) -> (n mod 15)>(%n)
      %owner_ok = arith.cmpi eq, %owner, %wanted : index
      cf.assert %owner_ok, "owner"
    }
    gpu.return
  }
}

// -----

// The loop does not end in a barrier.
// CHECK: part 3: finding
// ERR: error: {{race|uninitialized}}
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 16, 4, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %width = gpu.block_dim x
    %row = arith.muli %y, %width : index
    %thread = arith.addi %row, %x : index
    %owners = memref.alloc() : memref<32xindex, 3>
    scf.forall (%i, %j) in (4, 8) {
      %at = affine.apply affine_map<(i, j) -> (i * 8 + j)>(%i, %j)
      memref.store %thread, %owners[%at] : memref<32xindex, 3>
    } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
    // No barrier is implied.
    scf.for %n = %c0 to %c32 step %c1 {
      %owner = memref.load %owners[%n] : memref<32xindex, 3>
      %wanted = affine.apply affine_map<(n) -> (n floordiv 8 * 16 + n mod 8)>(%n)
      %owner_ok = arith.cmpi eq, %owner, %wanted : index
      cf.assert %owner_ok, "owner"
    }
    gpu.return
  }
}

// -----

// Loops over blocks, warps and lanes nest.
// CHECK: part 4: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 2, 3, 1>} {
    %block = gpu.block_id x
    %warp = gpu.subgroup_id : index
    %lane = gpu.lane_id
    scf.forall (%b) in (2) {
      scf.forall (%w) in (2) {
        scf.forall (%l) in (32) {
          %block_ok = arith.cmpi eq, %b, %block : index
          cf.assert %block_ok, "block"
          %warp_ok = arith.cmpi eq, %w, %warp : index
          cf.assert %warp_ok, "warp"
          %lane_ok = arith.cmpi eq, %l, %lane : index
          cf.assert %lane_ok, "lane"
        } {mapping = [#gpu.lane<linear_dim_0>]}
      } {mapping = [#gpu.warp<x>]}
    } {mapping = [#gpu.block<x>]}
    gpu.return
  }
}

// -----

// A block that stands in for several keeps their accesses apart.
// CHECK: part 5: clean
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %m = arith.subi %c63, %t : index
    %row = memref.alloc() : memref<64xindex, 3>
    scf.forall (%b) in (3) {
      memref.store %b, %row[%t] : memref<64xindex, 3>
      gpu.barrier
      %v = memref.load %row[%m] : memref<64xindex, 3>
    } {mapping = [#gpu.block<x>]}
    gpu.return
  }
}

// -----

// CHECK: part 6: bad-input
// ERR: error: cannot run 'scf.forall'
gpu.module @m {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    scf.forall (%i) in (4) {
    } {mapping = [#gpu.memory_space<workgroup>]}
    gpu.return
  }
}

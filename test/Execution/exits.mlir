// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err

// On NVIDIA's GPUs, a barrier does not wait for warps that have exited.
// CHECK: part 0: clean
gpu.module @m [#nvvm.target<chip = "sm_90">] {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %cell = memref.alloc() : memref<index, 3>
    %stays = arith.cmpi ult, %t, %c64 : index
    scf.if %stays {
      gpu.barrier
      gpu.barrier
    }
    gpu.return
  }
}

// -----

// Half a warp is missing.
// CHECK: part 1: finding
// ERR: error: divergent barrier
gpu.module @m [#nvvm.target<chip = "sm_90">] {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c48 = arith.constant 48 : index
    %t = gpu.thread_id x
    %cell = memref.alloc() : memref<index, 3>
    %stays = arith.cmpi ult, %t, %c48 : index
    scf.if %stays {
      gpu.barrier
    }
    gpu.return
  }
}

// -----

// The other warp has not exited.
// CHECK: part 2: finding
// ERR: error: divergent barrier: {{.*}} which waits elsewhere
gpu.module @m [#nvvm.target<chip = "sm_90">] {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %cell = memref.alloc() : memref<index, 3>
    %stays = arith.cmpi ult, %t, %c64 : index
    scf.if %stays {
      gpu.barrier
    }
    gpu.barrier
    gpu.return
  }
}

// -----

// The barrier does not order the accesses of those that have exited.
// CHECK: part 3: finding
// ERR: error: race
gpu.module @m [#nvvm.target<chip = "sm_90">] {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %cell = memref.alloc() : memref<index, 3>
    %stays = arith.cmpi ult, %t, %c64 : index
    scf.if %stays {
      gpu.barrier
      %v = memref.load %cell[] : memref<index, 3>
    } else {
      memref.store %c64, %cell[] : memref<index, 3>
    }
    gpu.return
  }
}

// -----

// CHECK: part 4: finding
// ERR: error: divergent barrier: {{.*}} which has ended
gpu.module @m [#rocdl.target<chip = "gfx942">] {
  gpu.func @k() kernel
      attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %cell = memref.alloc() : memref<index, 3>
    %stays = arith.cmpi ult, %t, %c64 : index
    scf.if %stays {
      gpu.barrier
    }
    gpu.return
  }
}

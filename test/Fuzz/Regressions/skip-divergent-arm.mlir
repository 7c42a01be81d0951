// Threads that skip divergent code keep the buffer that they take to the join,
// although the others have given it up.
// RUN: smem-opt %s %{plan} | FileCheck %s

gpu.module @kernels {
  // CHECK-LABEL: @branch
  // CHECK-SAME: smem.arena_size = 768 :
  gpu.func @branch(%out: memref<64xi32>, %value: i32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c32 = arith.constant 32 : index
    %x = gpu.thread_id x
    %kept = memref.alloc() : memref<64xi32, 3>
    memref.store %value, %kept[%x] : memref<64xi32, 3>
    %skips = arith.cmpi ult, %x, %c32 : index
    cf.cond_br %skips, ^join(%kept : memref<64xi32, 3>), ^arm
  ^arm:
    %scratch = memref.alloc() : memref<64xi32, 3>
    memref.store %value, %scratch[%x] : memref<64xi32, 3>
    %fresh = memref.alloc() : memref<64xi32, 3>
    memref.store %value, %fresh[%x] : memref<64xi32, 3>
    cf.br ^join(%fresh : memref<64xi32, 3>)
  ^join(%either: memref<64xi32, 3>):
    %loaded = memref.load %either[%x] : memref<64xi32, 3>
    memref.store %loaded, %out[%x] : memref<64xi32>
    gpu.return
  }

  // CHECK-LABEL: @loop
  // CHECK-SAME: smem.arena_size = 768 :
  gpu.func @loop(%out: memref<64xi32>, %value: i32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c32 = arith.constant 32 : index
    %x = gpu.thread_id x
    %kept = memref.alloc() : memref<64xi32, 3>
    %other = memref.alloc() : memref<64xi32, 3>
    %scratch = memref.alloc() : memref<64xi32, 3>
    memref.store %value, %kept[%x] : memref<64xi32, 3>
    %either = scf.for %i = %x to %c32 step %c32
        iter_args(%unread = %kept) -> memref<64xi32, 3> {
      memref.store %value, %scratch[%i] : memref<64xi32, 3>
      memref.store %value, %other[%x] : memref<64xi32, 3>
      scf.yield %other : memref<64xi32, 3>
    }
    %loaded = memref.load %either[%x] : memref<64xi32, 3>
    memref.store %loaded, %out[%x] : memref<64xi32>
    gpu.return
  }
}

gpu.module @copies {
  // The copy is in flight in just the threads that skip the second branch.
  // CHECK-LABEL: @copy
  // CHECK-SAME: smem.arena_size = 512 :
  gpu.func @copy(%in: memref<64xf32>, %value: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c32 = arith.constant 32 : index
    %x = gpu.thread_id x
    %low = arith.cmpi ult, %x, %c32 : index
    %copied = memref.alloc() : memref<64xf32, 3>
    %other = memref.alloc() : memref<64xf32, 3>
    scf.if %low {
    } else {
      %token = nvgpu.device_async_copy %in[%x], %copied[%x], 1
          : memref<64xf32> to memref<64xf32, 3>
    }
    scf.if %low {
      memref.store %value, %other[%x] : memref<64xf32, 3>
    }
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 0
    gpu.return
  }
}

// What one kernel does changes only the plans of the code that it reaches.
// RUN: smem-opt %s --smem-allocate | FileCheck %s

!tile = memref<64xf32, 3>

gpu.module @kernels {
  func.func private @wait() {
    %c1 = arith.constant 1 : i32
    %c32 = arith.constant 32 : i32
    nvvm.barrier id = %c1 number_of_threads = %c32
    return
  }

  // Threads that wait for each other may see different flags.
  // CHECK-LABEL: func @waits(
  // CHECK-SAME: smem.arena_size = 512
  gpu.func @waits(%flags: memref<i1>, %x: f32) kernel {
    func.call @wait() : () -> ()
    gpu.barrier
    %t = gpu.thread_id x
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    %flag = memref.load %flags[] : memref<i1>
    scf.if %flag {
      memref.store %x, %a[%t] : !tile
      memref.store %x, %b[%t] : !tile
    }
    gpu.return
  }

  // CHECK-LABEL: func @does_not_wait(
  // CHECK-SAME: smem.arena_size = 256
  gpu.func @does_not_wait(%flags: memref<i1>, %x: f32) kernel {
    %t = gpu.thread_id x
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    %flag = memref.load %flags[] : memref<i1>
    scf.if %flag {
      memref.store %x, %a[%t] : !tile
      memref.store %x, %b[%t] : !tile
    }
    gpu.return
  }

  // CHECK-LABEL: func @in_cluster(
  // CHECK-SAME: smem.arena_size = 512
  gpu.func @in_cluster(%i: index, %x: f32) kernel {
    nvvm.cluster.wait
    gpu.barrier
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    memref.store %x, %a[%i] : !tile
    %address = memref.extract_aligned_pointer_as_index %b : !tile -> index
    gpu.return
  }

  // CHECK-LABEL: func @not_in_cluster(
  // CHECK-SAME: smem.arena_size = 256
  gpu.func @not_in_cluster(%i: index, %x: f32) kernel {
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    memref.store %x, %a[%i] : !tile
    %address = memref.extract_aligned_pointer_as_index %b : !tile -> index
    gpu.return
  }
}

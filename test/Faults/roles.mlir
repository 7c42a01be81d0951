// RUN: smem-opt %s --split-input-file %{plan} -o %t
// RUN: FileCheck %s < %t
// RUN: smem-run --split-input-file %t

// Two warps run side by side, though their branches follow each other.
// CHECK: arena_size = 784 :
// CHECK-NOT: smem.inserted
!s = memref<64xf32, 3>
!g = memref<64xf32>
!mb = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
gpu.module @kernels {
  gpu.func @kernel(%in: !g, %out: !g, %n: index) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %u = arith.subi %c63, %t : index
    %x = memref.load %in[%t] : !g
    %ticks = arith.constant 1000000 : index
    %false = arith.constant false
    %stage = memref.alloc() : !s
    %ring = memref.alloc() : !s
    %epilogue = memref.alloc() : !s
    %bars = nvgpu.mbarrier.create -> !mb
    %leader = arith.cmpi eq, %t, %c0 : index
    scf.if %leader {
      nvgpu.mbarrier.init %bars[%c0], %c32 : !mb
      nvgpu.mbarrier.init %bars[%c1], %c32 : !mb
    }
    gpu.barrier
    %producer = arith.cmpi ult, %t, %c32 : index
    %consumer = arith.cmpi uge, %t, %c32 : index
    scf.if %producer {
      memref.store %x, %stage[%t] : !s
      %v = memref.load %stage[%t] : !s
      memref.store %v, %ring[%t] : !s
      %full = nvgpu.mbarrier.arrive %bars[%c0] : !mb -> !nvgpu.mbarrier.token
      nvgpu.mbarrier.try_wait.parity %bars[%c1], %false, %ticks : !mb
      %again = memref.load %stage[%t] : !s
    }
    scf.if %consumer {
      nvgpu.mbarrier.try_wait.parity %bars[%c0], %false, %ticks : !mb
      %v = memref.load %ring[%u] : !s
      %empty = nvgpu.mbarrier.arrive %bars[%c1] : !mb -> !nvgpu.mbarrier.token
      memref.store %v, %epilogue[%u] : !s
      %w = memref.load %epilogue[%u] : !s
      %again = memref.load %ring[%u] : !s
      memref.store %w, %out[%t] : !g
    }
    gpu.return
  }
}

// -----

// Warps that take turns may load different values from one address.
// CHECK: arena_size = 512 :
!s = memref<64xf32, 3>
!g = memref<64xf32>
gpu.module @kernels {
  gpu.func @kernel(%in: !g, %out: !g, %n: index) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %u = arith.subi %c63, %t : index
    %x = memref.load %in[%t] : !g
    %id = arith.constant 1 : i32
    %all = arith.constant 64 : i32
    %zero = arith.constant 0 : i32
    %A = memref.alloc() : !s
    %B = memref.alloc() : !s
    %flag = memref.alloc() : memref<1xi32, 3>
    %leader = arith.cmpi eq, %t, %c0 : index
    %first = arith.cmpi ult, %t, %c32 : index
    %second = arith.cmpi uge, %t, %c32 : index
    scf.if %leader {
      memref.store %zero, %flag[%c0] : memref<1xi32, 3>
    }
    gpu.barrier
    scf.if %second {
      nvvm.barrier id = %id number_of_threads = %all
    }
    %seen = memref.load %flag[%c0] : memref<1xi32, 3>
    scf.if %first {
      %id2 = arith.constant 2 : i32
      %warp = arith.constant 32 : i32
      nvvm.barrier id = %id2 number_of_threads = %warp
      scf.if %leader {
        memref.store %id, %flag[%c0] : memref<1xi32, 3>
      }
      nvvm.barrier id = %id number_of_threads = %all
    }
    %go = arith.cmpi eq, %seen, %zero : i32
    scf.if %go {
      memref.store %x, %A[%t] : !s
      %y = memref.load %A[%t] : !s
      memref.store %y, %B[%u] : !s
      %z = memref.load %B[%u] : !s
      memref.store %z, %out[%t] : !g
    }
    gpu.return
  }
}

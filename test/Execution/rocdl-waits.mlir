// RUN: not smem-run --split-input-file %s > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// Each kernel reads what the first of two gathers loads.

// vmcnt(1)
// CHECK: part 0: clean
gpu.module @m {
  gpu.func @k(%in: memref<64xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : memref<64xf32, 3>
    %b = memref.alloc() : memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %a[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %b[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    rocdl.s.waitcnt 0x0F71
    rocdl.barrier
    %v = memref.load %a[%t] : memref<64xf32, 3>
    gpu.return
  }
}

// -----

// vmcnt(2)
// CHECK: part 1: finding
// ERR: error: race
gpu.module @m {
  gpu.func @k(%in: memref<64xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : memref<64xf32, 3>
    %b = memref.alloc() : memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %a[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %b[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    rocdl.s.waitcnt 0x0F72
    rocdl.barrier
    %v = memref.load %a[%t] : memref<64xf32, 3>
    gpu.return
  }
}

// -----

// vmcnt(16)
// CHECK: part 2: finding
// ERR: error: race
gpu.module @m {
  gpu.func @k(%in: memref<64xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : memref<64xf32, 3>
    %b = memref.alloc() : memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %a[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %b[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    rocdl.s.waitcnt 0x4000
    rocdl.barrier
    %v = memref.load %a[%t] : memref<64xf32, 3>
    gpu.return
  }
}

// -----

// CHECK: part 3: clean
gpu.module @m {
  gpu.func @k(%in: memref<64xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : memref<64xf32, 3>
    %b = memref.alloc() : memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %a[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %b[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    rocdl.s.wait.loadcnt 1
    rocdl.barrier
    %v = memref.load %a[%t] : memref<64xf32, 3>
    gpu.return
  }
}

// -----

// CHECK: part 4: finding
// ERR: error: race
gpu.module @m {
  gpu.func @k(%in: memref<64xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %a = memref.alloc() : memref<64xf32, 3>
    %b = memref.alloc() : memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %a[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    amdgpu.gather_to_lds %in[%t], %b[%c0] : f32, memref<64xf32>, memref<64xf32, 3>
    rocdl.s.wait.dscnt 0
    rocdl.barrier
    %v = memref.load %a[%t] : memref<64xf32, 3>
    gpu.return
  }
}

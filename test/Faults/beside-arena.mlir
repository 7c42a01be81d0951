// Memory that is not an allocation of the kernel counts towards its limit.

// RUN: smem-opt %s --smem-allocate=capacity=1028 | FileCheck %s
// RUN: smem-opt %s --smem-allocate=capacity=1027 --verify-diagnostics

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // expected-note @below {{256 bytes are live at the peak}}
    memref.global "private" @table : memref<64xf32, 3>
    // expected-note @below {{100 bytes lie beside the arena}}
    llvm.mlir.global internal @raw() {addr_space = 3 : i32} : !llvm.array<100 x i8>

    // CHECK: @kernel{{.*}}arena_size = 512
    // expected-note @below {{28 bytes may be lost to alignment}}
    // expected-error @below {{kernel does not fit: it needs 1028 bytes, and the limit is 1027; no placement fits, since the lower bound is 1028}}
    gpu.func @kernel(%x: f32) kernel {
      %table = memref.get_global @table : memref<64xf32, 3>
      // expected-note @below {{256 bytes are live at the peak}}
      %a = memref.alloc() : memref<64xf32, 3>
      memref.copy %table, %a : memref<64xf32, 3> to memref<64xf32, 3>
      %raw = llvm.mlir.addressof @raw : !llvm.ptr<3>
      %address = llvm.ptrtoint %raw : !llvm.ptr<3> to i32
      scf.execute_region {
        // expected-note @below {{128 bytes lie beside the arena}}
        %sum = gpu.all_reduce add %x {} : (f32) -> f32
        scf.yield
      }
      gpu.return
    }
  }

  func.func @host(%n: index, %x: f32) {
    %bytes = arith.constant 260 : i32
    // expected-note @below {{260 bytes lie beside the arena}}
    gpu.launch_func @kernels::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
        dynamic_shared_memory_size %bytes args(%x : f32)
    return
  }
}

// All threads of a launch agree on a bound that the host gives them.

// RUN: smem-opt %s %{plan} | FileCheck %s
// CHECK: arena_size = 256

func.func @host(%n: index, %x: f32) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %a = memref.alloc() : memref<64xf32, 3>
    %b = memref.alloc() : memref<64xf32, 3>
    %inside = arith.cmpi ult, %t, %n : index
    affine.for %k = 0 to 2 {
      scf.if %inside {
        memref.store %x, %a[%t] : memref<64xf32, 3>
      }
      gpu.barrier
      scf.if %inside {
        %v = memref.load %a[%t] : memref<64xf32, 3>
      }
      memref.store %x, %b[%t] : memref<64xf32, 3>
    }
    gpu.terminator
  }
  return
}

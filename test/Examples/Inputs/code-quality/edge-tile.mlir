// Each trip writes and reads the first %n elements of two rows.

!row = memref<128xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @edge_tile(%in: memref<4x128xf32>, %io: memref<128xf32>, %count: index) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c128 = arith.constant 128 : index
      %t = gpu.thread_id x
      %x = memref.load %io[%t] : memref<128xf32>
      %n = arith.minui %count, %c128 : index
      %inside = arith.cmpi ult, %t, %n : index
      %last = arith.subi %n, %c1 : index
      %back = arith.subi %last, %t : index
      %a = memref.alloc() : !row
      %b = memref.alloc() : !row
      %total = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %x) -> f32 {
        %v = memref.load %in[%k, %t] : memref<4x128xf32>
        scf.if %inside {
          memref.store %v, %a[%t] : !row
        }
        gpu.barrier
        %y = scf.if %inside -> f32 {
          %got = memref.load %a[%back] : !row
          scf.yield %got : f32
        } else {
          scf.yield %x : f32
        }
        scf.if %inside {
          memref.store %y, %b[%t] : !row
        }
        gpu.barrier
        %z = scf.if %inside -> f32 {
          %got = memref.load %b[%back] : !row
          scf.yield %got : f32
        } else {
          scf.yield %x : f32
        }
        %new = arith.addf %acc, %z : f32
        scf.yield %new : f32
      }
      memref.store %total, %io[%t] : memref<128xf32>
      gpu.return
    }
  }
}

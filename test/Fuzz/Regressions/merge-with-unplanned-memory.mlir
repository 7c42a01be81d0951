// A store through a name overwrites its buffer, though on another path that name
// refers to memory which is not planned.
// RUN: smem-opt %s %{plan} | FileCheck %s

// CHECK: smem.arena_size = 256 :

gpu.module @kernels {
  memref.global @dynamic : memref<0xi8, 3>
  gpu.func @kernel(%out: memref<64xf32>, %value: f32, %trips: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %x = gpu.thread_id x
    %bytes = memref.get_global @dynamic : memref<0xi8, 3>
    %own = memref.view %bytes[%c0][] : memref<0xi8, 3> to memref<64xf32, 3>
    %either = scf.for %i = %c0 to %trips step %c1
        iter_args(%old = %own) -> memref<64xf32, 3> {
      %new = memref.alloc() : memref<64xf32, 3>
      memref.store %value, %new[%x] : memref<64xf32, 3>
      scf.yield %new : memref<64xf32, 3>
    }
    %between = memref.alloc() : memref<64xf32, 3>
    memref.store %value, %between[%x] : memref<64xf32, 3>
    gpu.barrier
    memref.store %value, %either[%x] : memref<64xf32, 3>
    %loaded = memref.load %either[%x] : memref<64xf32, 3>
    memref.store %loaded, %out[%x] : memref<64xf32>
    gpu.return
  }
}

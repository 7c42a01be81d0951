// out[t] = sum[63 - t] + sum[0], where sum[t] = a[t] + b[63 - t].
gpu.module @kernels {
  gpu.func @mix(%a: memref<64xf32>, %b: memref<64xf32>, %out: memref<64xf32>)
      kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %staged = memref.alloc() : memref<64xf32, #gpu.address_space<workgroup>>
    tile.copy %a to %staged : memref<64xf32>, memref<64xf32, #gpu.address_space<workgroup>>

    // The copy is in flight, so this op's scratch needs bytes of its own.
    %own = memref.load %b[%t] : memref<64xf32>
    %other = tile.reverse %own
    tile.wait
    %copied = memref.load %staged[%t] : memref<64xf32, #gpu.address_space<workgroup>>
    %sum = arith.addf %copied, %other : f32

    // These two take bytes that are free again.
    %back = tile.reverse %sum
    %first = tile.broadcast %sum
    %result = arith.addf %back, %first : f32
    memref.store %result, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// Each callee needs one load, if LLVM knows that its store cannot change %a.
// LLVM inlines only the first.

!row = memref<64xf32, 3>

gpu.module @kernels {
  memref.global "private" @table : !row

  func.func private @inlined(%i: index, %j: index, %x: f32) -> f32 {
    %a = memref.alloc() : !row
    %b = memref.alloc() : !row
    memref.store %x, %a[%j] : !row
    gpu.barrier
    %before = memref.load %a[%i] : !row
    memref.store %x, %b[%j] : !row
    %after = memref.load %a[%i] : !row
    gpu.barrier
    %other = memref.load %b[%i] : !row
    %sum = arith.addf %before, %after : f32
    %total = arith.addf %sum, %other : f32
    return %total : f32
  }

  func.func private @called(%i: index, %j: index, %x: f32) -> f32
      attributes {passthrough = ["noinline"]} {
    %a = memref.get_global @table : !row
    %b = memref.alloc() : !row
    %before = memref.load %a[%i] : !row
    memref.store %x, %b[%j] : !row
    %after = memref.load %a[%i] : !row
    gpu.barrier
    %other = memref.load %b[%i] : !row
    %sum = arith.addf %before, %after : f32
    %total = arith.addf %sum, %other : f32
    return %total : f32
  }

  gpu.func @frames(%io: memref<64xf32>, %i: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %table = memref.get_global @table : !row
    %x = memref.load %io[%t] : memref<64xf32>
    memref.store %x, %table[%t] : !row
    %y = func.call @inlined(%i, %t, %x) : (index, index, f32) -> f32
    %z = func.call @called(%i, %t, %y) : (index, index, f32) -> f32
    memref.store %z, %io[%t] : memref<64xf32>
    gpu.return
  }
}

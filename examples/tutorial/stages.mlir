// For each row, 64 threads exchange values through %a and then %b, and scale them.

!tile = memref<64xf32, #gpu.address_space<workgroup>>
!half = memref<32xf32, strided<[1]>, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @stages(%data: memref<?x64xf32>, %rows: index, %factor: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %isFirst = arith.cmpi eq, %t, %c0 : index

    %scale = memref.alloc() : !tile
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    %front = memref.subview %scale[0] [32] [1] : !tile to !half
    scf.if %isFirst {
      memref.store %factor, %front[%c0] : !half
    }
    scf.for %row = %c0 to %rows step %c1 {
      %x = memref.load %data[%row, %t] : memref<?x64xf32>
      memref.store %x, %a[%t] : !tile
      gpu.barrier
      %y = memref.load %a[%mirror] : !tile
      memref.store %y, %b[%t] : !tile
      gpu.barrier
      %z = memref.load %b[%mirror] : !tile
      %s = memref.load %scale[%c0] : !tile
      %result = arith.mulf %z, %s : f32
      memref.store %result, %data[%row, %t] : memref<?x64xf32>
    }
    gpu.return
  }
}

// Reverses 256 values, rotates them by one, and scales them by 64 weights.

!tile = memref<256xf32, #gpu.address_space<workgroup>>
!table = memref<64xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @shuffle(%data: memref<256xf32>, %scales: memref<64xf32>) kernel
        attributes {known_block_size = array<i32: 256, 1, 1>} {
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c64 = arith.constant 64 : index
      %c255 = arith.constant 255 : index
      %t = gpu.thread_id x

      %weights = memref.alloc() : !table
      %loads = arith.cmpi ult, %t, %c64 : index
      scf.if %loads {
        %scale = memref.load %scales[%t] : memref<64xf32>
        memref.store %scale, %weights[%t] : !table
      }

      %first = memref.alloc() : !tile
      %a = memref.load %data[%t] : memref<256xf32>
      memref.store %a, %first[%t] : !tile
      gpu.barrier
      %mirror = arith.subi %c255, %t : index
      %b = memref.load %first[%mirror] : !tile

      %second = memref.alloc() : !tile
      memref.store %b, %second[%t] : !tile
      gpu.barrier
      %after = arith.addi %t, %c1 : index
      %next = arith.andi %after, %c255 : index
      %c = memref.load %second[%next] : !tile

      %group = arith.divui %t, %c4 : index
      %weight = memref.load %weights[%group] : !table
      %result = arith.mulf %c, %weight : f32
      memref.store %result, %data[%t] : memref<256xf32>
      gpu.return
    }
  }
}

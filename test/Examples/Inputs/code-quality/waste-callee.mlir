// A callee fills the buffers that it is passed.

!data = memref<64xf32>
!tile = memref<64xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @load_tile(%from: !data, %to: !tile) {
      %t = gpu.thread_id x
      %x = memref.load %from[%t] : !data
      memref.store %x, %to[%t] : !tile
      gpu.barrier
      return
    }

    gpu.func @k(%data: !data, %n: index) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c63 = arith.constant 63 : index
      %t = gpu.thread_id x
      %mirror = arith.subi %c63, %t : index
      %a = memref.alloc() : !tile
      %b = memref.alloc() : !tile
      scf.for %step = %c0 to %n step %c1 {
        func.call @load_tile(%data, %a) : (!data, !tile) -> ()
        %x = memref.load %a[%mirror] : !tile
        memref.store %x, %data[%t] : !data
        gpu.barrier
        func.call @load_tile(%data, %b) : (!data, !tile) -> ()
        %y = memref.load %b[%mirror] : !tile
        memref.store %y, %data[%t] : !data
        gpu.barrier
      }
      gpu.return
    }
  }
}

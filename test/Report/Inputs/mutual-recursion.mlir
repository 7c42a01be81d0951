module {
  gpu.module @m {
    func.func @r(%arg0: index, %arg1: i8, %arg2: i1) {
      %alloc = memref.alloc() : memref<512xi8, 3>
      memref.store %arg1, %alloc[%arg0] : memref<512xi8, 3>
      %0 = memref.load %alloc[%arg0] : memref<512xi8, 3>
      scf.if %arg2 {
        func.call @s(%arg0, %arg1, %arg2) : (index, i8, i1) -> ()
      }
      return
    }
    func.func @s(%arg0: index, %arg1: i8, %arg2: i1) {
      %alloc = memref.alloc() : memref<2048xi8, 3>
      memref.store %arg1, %alloc[%arg0] : memref<2048xi8, 3>
      %0 = memref.load %alloc[%arg0] : memref<2048xi8, 3>
      scf.if %arg2 {
        func.call @r(%arg0, %arg1, %arg2) : (index, i8, i1) -> ()
      }
      return
    }
    gpu.func @k(%arg0: index, %arg1: i8, %arg2: i1) kernel {
      func.call @r(%arg0, %arg1, %arg2) : (index, i8, i1) -> ()
      gpu.return
    }
  }
}

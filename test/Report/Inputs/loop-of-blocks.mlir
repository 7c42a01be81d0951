module {
  gpu.module @m {
    gpu.func @k(%arg0: index, %arg1: i8, %arg2: i1) kernel {
      %alloc = memref.alloc() : memref<1024xi8, 3>
      memref.store %arg1, %alloc[%arg0] : memref<1024xi8, 3>
      cf.br ^bb1
    ^bb1:  // 2 preds: ^bb0, ^bb2
      cf.cond_br %arg2, ^bb2, ^bb3
    ^bb2:  // pred: ^bb1
      %alloc_0 = memref.alloc() : memref<512xi8, 3>
      memref.store %arg1, %alloc_0[%arg0] : memref<512xi8, 3>
      %0 = memref.load %alloc_0[%arg0] : memref<512xi8, 3>
      cf.br ^bb1
    ^bb3:  // pred: ^bb1
      %1 = memref.load %alloc[%arg0] : memref<1024xi8, 3>
      %alloc_1 = memref.alloc() : memref<64xi8, 3>
      memref.store %arg1, %alloc_1[%arg0] : memref<64xi8, 3>
      %2 = memref.load %alloc_1[%arg0] : memref<64xi8, 3>
      gpu.return
    }
  }
}

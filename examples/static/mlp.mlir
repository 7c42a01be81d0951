// Two dense layers on tensors, for any batch.

!rows = tensor<?x8xf32>
!weights = tensor<8x8xf32>

func.func private @layer(%x: !rows, %w: !weights) -> !rows {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %batch = tensor.dim %x, %c0 : !rows
  %empty = tensor.empty(%batch) : !rows
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !rows) -> !rows
  %product = linalg.matmul ins(%x, %w : !rows, !weights) outs(%zeros : !rows) -> !rows
  %room = tensor.empty(%batch) : !rows
  %y = linalg.square ins(%product : !rows) outs(%room : !rows) -> !rows
  return %y : !rows
}

func.func @main(%x: !rows, %w1: !weights, %w2: !weights) -> !rows {
  %hidden = call @layer(%x, %w1) : (!rows, !weights) -> !rows
  %y = call @layer(%hidden, %w2) : (!rows, !weights) -> !rows
  return %y : !rows
}

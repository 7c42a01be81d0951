//===- RegisterTiles.h - Keep the sums of a reduction in registers -*- C++
//-*-===//
//
// A matmul, a convolution and any other `linalg` op with reduction loops is
// computed one small tile of its result at a time. Each row of the tile is a
// vector. Every element still takes its terms in the op's own order, and
// nothing is contracted to an FMA, so the result is that of the plain loops,
// bit for bit.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_EXECUTION_REGISTERTILES_H
#define SMEM_LIB_EXECUTION_REGISTERTILES_H

#include "CheckBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace smem::execution {

struct RegisterTile {
  /// The parallel loop whose iterations are the lanes of a vector.
  unsigned laneLoop;
  int64_t lanes;
  /// The parallel loop that is unrolled, if there is another.
  std::optional<unsigned> rowLoop;
  int64_t rows = 1;
};

/// Nothing if `op` has no reduction, or cannot be vectorised.
std::optional<RegisterTile> chooseRegisterTile(mlir::linalg::LinalgOp op);

/// Replaces `op` by loops over tiles. Its output must overlap no input.
void tileInRegisters(mlir::linalg::LinalgOp op, const RegisterTile &tile);

/// Lays out weights in the order in which tiles read them.
class ConstantPacker {
public:
  explicit ConstantPacker(mlir::SymbolTable &symbols) : symbols(symbols) {}

  /// The elements of `operand`, if it is a constant that can be packed.
  static std::optional<ArrayRef<char>> getElements(mlir::OpOperand &operand);

  /// Returns the op that takes the place of `op`, and adjusts `tile` to it.
  mlir::linalg::LinalgOp pack(mlir::linalg::LinalgOp op, RegisterTile &tile);

private:
  Value getPacked(CheckBuilder &builder, mlir::OpOperand &operand, unsigned dim,
                  int64_t lanes);

  mlir::SymbolTable &symbols;
  /// By the address of the elements, their type, the dimension and the lanes.
  DenseMap<std::tuple<const void *, mlir::Type, unsigned, int64_t>,
           mlir::memref::GlobalOp>
      packed;
};

} // namespace smem::execution

#endif // SMEM_LIB_EXECUTION_REGISTERTILES_H

//===- Indices.h - Addresses as functions of thread ids ---------*- C++ -*-===//

#ifndef SMEM_MODELS_INDICES_H
#define SMEM_MODELS_INDICES_H

#include "smem/Models/IndexAlgebra.h"
#include "smem/Models/Model.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/ThreadIds.h"

namespace smem {

/// Reads the integer arithmetic of one function. Its variables are the thread
/// ids, the index in a concurrent group, and the iteration numbers of loops.
class Indices {
public:
  /// With no `blockSize`, the thread ids are those of thread 0. Lanes and warps
  /// are known only with both sizes.
  Indices(bool hasThreads, BlockSize blockSize,
          std::optional<int64_t> warpSize = std::nullopt);
  virtual ~Indices() = default;

  IndexAlgebra &getAlgebra() { return algebra; }
  Index get(Value value);
  /// The first byte of `footprint`.
  Index getStart(const Footprint &footprint);

  /// Unknown if threads share nothing.
  const Index &getThreadId(unsigned dimension) const {
    return threadIds[dimension];
  }
  /// Unknown without a block size.
  Index getLinearThreadId();
  Index getWarpSize();
  /// Whether anything so far has asked for the warp size.
  bool dependsOnWarpSize() const { return isWarpSizeUsed; }
  /// The index of a thread in the group that runs `region`.
  Index getGroupIndex(Region &region);

  /// When the body of a loop or an arm of a branch runs.
  struct Entry {
    /// 1 if it does. Unknown for any other block.
    Index condition;
    /// For a loop: its variables, and the atoms that count their iterations.
    SmallVector<Index, 1> variables;
    SmallVector<unsigned, 1> iterations;
    /// For a parallel loop: each iteration is run by only some threads.
    bool isSharedOut = false;
    /// For a loop that the threads share out among them in steps of an unknown
    /// block size: the bit of that thread id. It stands for all their
    /// iterations.
    unsigned sharedThreadId = 0;
    /// For an arm: the one that runs in its place, if there is one.
    Block *otherArm = nullptr;
  };
  Entry getEntry(Block *block);

protected:
  /// Whether `index` is the value that an integer of `type` has. An `i1` is 0
  /// or 1, and all others are signed.
  static bool fits(const Index &index, Type type);

private:
  /// Has the last word on the index of each integer.
  virtual Index refine(Value value, Index index) { return index; }
  /// Stands in for a multiple of `value` that may not fit in 32 bits.
  virtual Index getLargeMultiple(Value value, int64_t factor) { return {}; }
  /// Whether a loop that never runs gets an entry, whose condition is 0.
  virtual bool readsEmptyLoops() const { return false; }
  Index multiply(Value value, const Index &factor);
  Index read(Value value);
  Index readRegister(ThreadRegister source);
  Index getFolded(mlir::OpFoldResult base);
  Index getDigit(Index number, ArrayRef<mlir::OpFoldResult> bases,
                 unsigned position);
  Index readArgument(mlir::BlockArgument argument);
  Index readArithmetic(Operation *op);
  Index readComparison(Operation *op);
  Index get(mlir::AffineExpr expr, ValueRange dimensions, ValueRange symbols);
  Index getExtreme(mlir::AffineMap map, ValueRange operands, bool isMax);
  Index getExtreme(const Index &a, const Index &b, bool isMax);
  Entry readEntry(Block *block);
  Entry readParallelLoop(Operation *op);
  Entry makeLoop(const Index &lower, const Index &upper, const Index &step);

  IndexAlgebra algebra;
  BlockSize blockSize;
  std::optional<int64_t> warpSize;
  bool isWarpSizeUsed = false;
  std::array<Index, 3> threadIds;
  DenseMap<Value, Index> indices;
  DenseMap<Block *, Entry> entries;
  unsigned depth = 0;
};

} // namespace smem

#endif // SMEM_MODELS_INDICES_H

//===- Addresses.h - Where a fill writes ------------------------*- C++ -*-===//

#ifndef SMEM_LIB_MULTIBUFFER_FIND_ADDRESSES_H
#define SMEM_LIB_MULTIBUFFER_FIND_ADDRESSES_H

#include "Fills.h"
#include "smem/Models/Footprints.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace smem::multibuffer {

/// Proves facts about the bytes that the writes of one fill reach in one
/// iteration of its loop. Where a proof fails, the answer is the cautious one.
class FillAddresses : Indices {
public:
  /// `body` is the loop's.
  FillAddresses(const FunctionAnalysis &analysis, Block *body, BufferRoot root);

  /// See `FillWrite::alignment`.
  int64_t getAlignment(const FillWrite &write);

  /// Whether no byte is written twice by one thread, or with `acrossThreads` by
  /// the block. An arm of a branch counts as taken.
  bool areDisjoint(ArrayRef<const FillWrite *> writes, bool acrossThreads);

  /// Whether the two write the same bytes in each iteration of the same loops.
  bool areAlike(const FillWrite &a, const FillWrite &b);

  /// Whether the threads write each of `bytes` bytes once between them.
  bool covers(const FillWrite &write, int64_t bytes);

  /// How often each wave runs `write` at least, if it does so with all lanes or
  /// with none. With `laneBytes`, each lane must also write that far after the
  /// one before it.
  std::optional<int64_t> countWaveRuns(const FillWrite &write,
                                       std::optional<int64_t> laneBytes);

  /// How often every thread runs the body of `loop`.
  std::optional<int64_t> getFixedTripCount(mlir::scf::ForOp loop);

private:
  /// A write for all threads, and all iterations of the loops around it.
  struct Nest {
    Footprint footprint;
    Index start;
    SmallVector<Block *> loops;
    SmallVector<Index> iterations;
    /// Each is 1 where the write happens.
    SmallVector<Index> loopConditions, branchConditions;
    /// All loops have known bounds, and each thread runs its own.
    bool isExact = true;

    SmallVector<const Index *> getParts() const;
  };

  Index refine(Value value, Index index) override;
  std::optional<Footprint> getFootprint(const FillWrite &write);
  std::optional<Nest> getNest(const FillWrite &write, bool needsStart = true);
  bool addLoop(Block *block, Nest &nest);
  SmallVector<Index> getVariables(ArrayRef<const Index *> parts);
  bool enumerate(ArrayRef<const Index *> parts, int64_t workPerPoint,
                 function_ref<void(IndexAlgebra::Evaluator)> visit);

  Model &model;
  BlockSize knownSize;
  Block *body;
  BufferRoot root;
};

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_FIND_ADDRESSES_H

//===- CandidateWrites.h - Writes that may overwrite ------------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_CANDIDATEWRITES_H
#define SMEM_LIB_VERIFY_CANDIDATEWRITES_H

#include "Program.h"

namespace smem::verify {

/// The base of both searches for complete overwrites. It files each write under
/// every uniform block around it from which the write can be enumerated.
class CandidateWrites {
protected:
  /// The alias or buffer that is written, and any value from which addresses
  /// count. A write is not filed outside the block of that value.
  using Target = std::pair<unsigned, Value>;
  struct Write {
    /// The op of the searched block that is, or holds, the write.
    Operation *op;
    Value root;
    ShapeId shape;
  };

  CandidateWrites(const Context &context, Operation *function, Shapes &shapes,
                  size_t numBuffers)
      : model(context.module.model), divergence(context.divergence),
        shapes(shapes), reads(numBuffers) {
    int64_t position = 0;
    function->walk([&](Operation *op, const mlir::WalkStage &stage) {
      if (stage.isBeforeAllRegions())
        spans[op].begin = position++;
      if (stage.isAfterAllRegions())
        spans[op].end = position;
    });
  }

  void offer(Write write, Target target) {
    for (;; write.op = write.op->getParentOp()) {
      Block *block = write.op->getBlock();
      if (!divergence.isDivergent(block))
        candidates[{block, target}].push_back(write);
      if (!canLeave(block, target))
        return;
    }
  }

  void offer(Operation *op, const Footprint &footprint, Target target) {
    for (;; op = op->getParentOp()) {
      if (ShapeId shape = shapes.get(footprint, op->getBlock()))
        offer({op, footprint.root, shape}, target);
      if (!isInBothArms(op->getBlock(), footprint, target))
        return;
    }
  }

  bool isRead(unsigned buffer, int64_t begin, int64_t end) const {
    auto next = llvm::lower_bound(reads[buffer], begin);
    return next != reads[buffer].end() && *next < end;
  }

  Model &model;
  const Divergence &divergence;
  Shapes &shapes;
  /// The positions in the text of each op and of those within it.
  DenseMap<Operation *, ByteRange> spans;
  /// By buffer, the sorted positions of the ops that may read it.
  std::vector<std::vector<int64_t>> reads;
  llvm::MapVector<std::pair<Block *, Target>, SmallVector<Write>> candidates;

private:
  bool canLeave(Block *block, Target target) {
    return shapes.isTransparent(block) &&
           (!target.second || target.second.getParentBlock() != block);
  }

  /// Notes a write in `block`. If that is an arm, and the other has the same
  /// write, the branch makes it whatever the condition.
  bool isInBothArms(Block *block, const Footprint &footprint, Target target) {
    if (!canLeave(block, target) || !shapes.terms.getGuard(block))
      return false;
    Operation *branch = block->getParentOp();
    ShapeId shape = shapes.get(footprint, branch->getBlock());
    return firstArms.try_emplace({branch, target, shape}, block)
               .first->second != block;
  }

  DenseMap<std::tuple<Operation *, Target, ShapeId>, Block *> firstArms;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_CANDIDATEWRITES_H

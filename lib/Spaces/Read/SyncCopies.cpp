//===- SyncCopies.cpp - Synchronous copies that could overlap -------------===//

#include "Read/Reader.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

/// A buffer or a slice of it, with rows that have no gaps.
static bool keepsLayout(Value side) {
  auto type = cast<MemRefType>(side.getType());
  auto slice = side.getDefiningOp<memref::SubViewOp>();
  if (!type.hasStaticShape() || (slice && !slice.hasUnitStride()))
    return false;
  Value whole = slice ? slice.getSource() : side;
  return !getViewSource(whole) &&
         cast<MemRefType>(whole.getType()).getLayout().isIdentity();
}

static bool isPlainCopy(Operation *op) {
  if (!isa<memref::CopyOp, linalg::CopyOp>(op) || op->getNumOperands() != 2 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return false;
  auto source = cast<MemRefType>(op->getOperand(0).getType());
  auto target = cast<MemRefType>(op->getOperand(1).getType());
  return source.getShape() == target.getShape() &&
         source.getElementType() == target.getElementType() &&
         llvm::all_of(op->getOperands(), keepsLayout);
}

/// Narrows the copy's window to between the neighbours of `use`: any use, or
/// only those that change the buffer.
static void narrow(const Reader &reader, SyncCopy &copy,
                   const spaces::Buffer &buffer, unsigned use,
                   bool isOnlyRead) {
  constexpr unsigned kMaxLooks = 256;
  const OpStep &step = reader.program.steps[copy.step];
  for (int direction : {-1, 1}) {
    unsigned looks = 0;
    for (size_t at = use + direction; at < buffer.uses.size();
         at += direction) {
      const Use &other = buffer.uses[at];
      std::optional<unsigned> position =
          reader.getPosition(other.step, step.block);
      if (position && isOnlyRead && !other.writes && !other.frees &&
          ++looks < kMaxLooks)
        continue;
      if (position && direction < 0)
        copy.earliest = std::max(copy.earliest, *position + 1);
      else if (position)
        copy.latest = std::min(copy.latest, *position);
      break;
    }
  }
}

/// Narrows the copy's window to between the accesses that may reach its slow
/// side through overlapping buffers. Fails if the copy is one of them itself.
static bool avoidOverlaps(Reader &reader, SyncCopy &copy) {
  const OpStep &step = reader.program.steps[copy.step];
  OverlappingAccesses others = reader.getOverlapping(
      copy.isTargetFast ? copy.source : copy.target, step.block);
  const AccessSequence &conflicts =
      copy.isTargetFast ? others.writes : others.all;
  // At one position, an eviction starts before the copies that end there.
  if (unsigned settled = conflicts.getSettledPosition(step.position))
    copy.earliest =
        std::max(copy.earliest, settled + (copy.isTargetFast ? 0 : 1));
  copy.latest = std::min(copy.latest, conflicts.getNext(step.position));
  return copy.earliest <= step.position && step.position < copy.latest;
}

/// A copy starts only once the earlier ones that it depends on must have ended.
static void followEarlierCopies(const Program &program, SyncCopy &copy) {
  for (const SyncCopy &other : program.copies)
    if (program.steps[other.step].block == program.steps[copy.step].block &&
        (llvm::is_contained({copy.source, copy.target}, other.target) ||
         copy.target == other.source))
      copy.earliest = std::max(
          copy.earliest,
          other.latest + (copy.isTargetFast && !other.isTargetFast ? 0 : 1));
}

void Reader::readSyncCopies() {
  if (program.hasThreads)
    return;
  struct Side {
    unsigned buffer, use;
  };
  DenseMap<OpOperand *, Side> sides;
  for (auto [index, buffer] : llvm::enumerate(program.buffers))
    if (buffer.isUnconstrained())
      for (auto [number, use] : llvm::enumerate(buffer.uses))
        if (use.takesEitherSpace)
          sides[use.operand] = {static_cast<unsigned>(index),
                                static_cast<unsigned>(number)};

  for (auto [index, step] : llvm::enumerate(program.steps)) {
    if (!program.blocks[step.block].allowsCopies || !isPlainCopy(step.op))
      continue;
    auto source = sides.find(&step.op->getOpOperand(0));
    auto target = sides.find(&step.op->getOpOperand(1));
    if (source == sides.end() || target == sides.end())
      continue;
    const spaces::Buffer &from = program.buffers[source->second.buffer];
    const spaces::Buffer &to = program.buffers[target->second.buffer];
    auto isFast = [&](const spaces::Buffer &buffer) {
      return buffer.canBeWhole && buffer.size <= program.capacity;
    };
    Value fast = step.op->getOperand(isFast(to) ? 1 : 0);
    if (isFast(from) == isFast(to) || getViewSource(fast) ||
        stepOfOp.contains(fast.getDefiningOp()))
      continue;
    SyncCopy copy{static_cast<unsigned>(index), source->second.buffer,
                  target->second.buffer, isFast(to),
                  (isFast(to) ? to : from).size};
    copy.latest = program.blocks[step.block].getLastPosition();
    // The fast side's allocation can move up.
    copy.earliest =
        getFirstAvailable(step.op->getOperand(isFast(to) ? 0 : 1), step.block);
    narrow(*this, copy, from, source->second.use, /*isOnlyRead=*/true);
    narrow(*this, copy, to, target->second.use, /*isOnlyRead=*/false);
    followEarlierCopies(program, copy);
    if (avoidOverlaps(*this, copy))
      program.copies.push_back(copy);
  }
}

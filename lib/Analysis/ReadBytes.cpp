//===- ReadBytes.cpp - The bytes of a buffer that are ever read -----------===//

#include "Coverage.h"

using namespace mlir;
using namespace smem;

/// Adds the conditions around `op` that depend on nothing but thread ids and
/// the variables of the address. Leaving out the others only adds bytes.
static void addConditions(const FunctionAnalysis &analysis, Sweeper &sweeper,
                          Operation *op, Sweep &sweep) {
  constexpr unsigned kMaxLevels = 8;
  Indices &indices = sweeper.getIndices();
  Index id = indices.getLinearThreadId();
  SmallVector<unsigned> free = sweeper.getVariables({&sweep.start, &id});
  for (unsigned level = 0;
       level < kMaxLevels && op->getParentOp() != analysis.function.op;
       ++level, op = op->getParentOp()) {
    Index condition = indices.getEntry(op->getBlock()).condition;
    if (condition.isKnown &&
        llvm::all_of(sweeper.getVariables({&condition}), [&](unsigned atom) {
          return llvm::is_contained(free, atom);
        }))
      sweep.conditions.push_back(condition);
  }
}

/// Returns whether the bytes of `read` have a bound.
static bool addRead(const FunctionAnalysis &analysis, Sweeper &sweeper,
                    unsigned buffer, const Access &read, Coverage &bytes) {
  const Node &node = analysis.graph[read.node];
  if (!read.value)
    return false;
  // Otherwise the indices speak for only some of the threads.
  bool knowsThreads = !analysis.function.hasThreads ||
                      (analysis.function.blockSize && !node.group);
  for (const Footprint &bound :
       getReadBounds(analysis.model, node.op, read.value)) {
    if (analysis.uses.aliases.getOwnAlias(bound.root) != buffer ||
        (!knowsThreads && !bound.operands.empty()))
      continue;
    Sweep sweep{&bound, sweeper.getIndices().getStart(bound)};
    if (!sweep.start.isKnown)
      continue;
    if (!sweep.start.terms.empty())
      addConditions(analysis, sweeper, node.op, sweep);
    if (sweeper.isSmall(sweep) && sweeper.add(sweep, bytes))
      return true;
  }
  return false;
}

std::optional<Coverage> smem::findReadBytes(const FunctionAnalysis &analysis,
                                            Sweeper &sweeper, unsigned buffer,
                                            ArrayRef<const Access *> reads) {
  const Buffer &own = analysis.uses.buffers[buffer];
  if (!own.isLocal || own.isFromCallee || own.isExposed ||
      (own.site->kind == Site::Kind::Global &&
       !analysis.model.isKernel(analysis.function.op)))
    return std::nullopt;
  Coverage all(own.site->size), bytes;
  for (const Access *read : reads)
    if (!addRead(analysis, sweeper, buffer, *read, bytes) ||
        bytes.contains(all))
      return std::nullopt;
  bytes.intersect(all);
  return bytes;
}

//===- AccessedBytes.cpp - The bytes that an access may reach -------------===//

#include "Coverage.h"

#include "Limits.h"

using namespace mlir;
using namespace smem;

/// Adds the conditions around `op` that depend on nothing but thread ids and
/// the variables of the address. Leaving out the others only adds bytes.
void AccessedBytes::addConditions(Operation *op, Sweep &sweep) {
  constexpr unsigned kMaxLevels = 8;
  Indices &indices = sweeper.getIndices();
  std::optional<SmallVector<unsigned>> free;
  for (unsigned level = 0; !sweep.start.terms.empty() && level < kMaxLevels &&
                           op->getParentOp() != function.op;
       ++level, op = op->getParentOp()) {
    Index condition = indices.getEntry(op->getBlock()).condition;
    if (!condition.isKnown || condition.low == 1)
      continue;
    if (!free) {
      Index id = indices.getLinearThreadId();
      free = sweeper.getVariables({&sweep.start, &id});
    }
    if (llvm::all_of(sweeper.getVariables({&condition}), [&](unsigned atom) {
          return llvm::is_contained(*free, atom);
        }))
      sweep.conditions.push_back(condition);
  }
}

bool AccessedBytes::tryBounds(const Access &access,
                              function_ref<bool(Sweep &)> accepts) {
  const Node &node = function.graph[access.node];
  // Otherwise the indices speak for only some of the threads.
  bool knowsThreads =
      !function.hasThreads || (function.blockSize && !node.group);
  auto tryBound = [&](const Footprint &bound) {
    if (aliases.getOwnAlias(bound.root) != access.alias ||
        (!knowsThreads && !bound.operands.empty()))
      return false;
    Sweep sweep{&bound, sweeper.getIndices().getStart(bound)};
    return sweep.start.isKnown && accepts(sweep);
  };
  return access.value &&
         tryAccessBounds(model, node.op, access.value, tryBound);
}

bool AccessedBytes::add(const Access &access, Coverage &bytes) {
  return tryBounds(access, [&](Sweep &sweep) {
    addConditions(function.graph[access.node].op, sweep);
    return sweeper.isSmall(sweep, kMaxPoints) && sweeper.add(sweep, bytes);
  });
}

/// An interval ignores guards. Every access of a kernel comes here, so only
/// those that depend on nothing but thread ids are evaluated.
static bool isWorthEnumerating(const Sweep &sweep) {
  return !sweep.conditions.empty() && sweep.footprint->dimensions.empty() &&
         llvm::all_of(sweep.getParts(),
                      [](const Index *part) { return part->iterations == 0; });
}

solver::ByteRange AccessedBytes::getRange(const Access &access, int64_t size) {
  solver::ByteRange range{0, size};
  tryBounds(access, [&](Sweep &sweep) {
    if (sweep.start.iterations == 0)
      addConditions(function.graph[access.node].op, sweep);
    // The verifier enumerates the bytes.
    if (!sweeper.isSmall(sweep, kMaxPartPoints))
      return false;
    if (Coverage bytes;
        isWorthEnumerating(sweep) && sweeper.add(sweep, bytes)) {
      range = bytes.getHull();
      return true;
    }
    range = {sweep.start.low, sweep.start.high + sweep.footprint->runBytes};
    for (auto [extent, stride] : sweep.footprint->dimensions)
      range.end += (extent - 1) * stride;
    return true;
  });
  range = {std::max<int64_t>(range.begin, 0), std::min(range.end, size)};
  return range.begin < range.end ? range : solver::ByteRange{0, size};
}

bool smem::isOnlyReadBy(const FunctionAnalysis &analysis, unsigned buffer,
                        ArrayRef<const Access *> reads) {
  const Buffer &own = analysis.uses.buffers[buffer];
  return own.isLocal && !own.isFromCallee && !own.isExposed &&
         (own.site->kind != Site::Kind::Global ||
          analysis.model.isKernel(analysis.function.op)) &&
         llvm::all_of(
             reads, [&](const Access *read) { return read->alias == buffer; });
}

std::optional<Coverage> smem::findReadBytes(const FunctionAnalysis &analysis,
                                            Sweeper &sweeper, unsigned buffer,
                                            ArrayRef<const Access *> reads,
                                            const Coverage &among) {
  if (!isOnlyReadBy(analysis, buffer, reads))
    return std::nullopt;
  AccessedBytes accessed(analysis.model, analysis.function,
                         analysis.uses.aliases, sweeper);
  Coverage bytes;
  for (const Access *read : reads)
    if (!accessed.add(*read, bytes) || bytes.contains(among))
      return std::nullopt;
  bytes.intersect(among);
  return bytes;
}

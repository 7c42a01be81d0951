//===- Parts.cpp - Divide buffers where their accesses begin and end ------===//
//
// Each access lies within a range of its buffer. The ends of those ranges
// divide the buffer into parts, each of which has its own liveness.
//
//                                  range          parts
//     store %pair[0, %t]           [0, 512)       0
//     store %pair[1, %t]           [512, 1024)    1
//     load %pair[%i, %t]           [0, 1024)      0, 1
//
//===----------------------------------------------------------------------===//

#include "Coverage.h"
#include "Limits.h"
#include "Steps.h"

using namespace mlir;
using namespace smem;

using solver::ByteRange;

/// The parts between `cuts` that `range` meets.
static PartSet getParts(ArrayRef<int64_t> cuts, ByteRange range) {
  PartSet parts = 0;
  for (unsigned part = 0; part + 1 < cuts.size(); ++part)
    if (cuts[part] < range.end && range.begin < cuts[part + 1])
      parts |= PartSet(1) << part;
  return parts;
}

/// Prefers the longest ranges, and beginnings to ends, so that the padding of a
/// slot goes with that slot.
static SmallVector<int64_t, 0> chooseCuts(SmallVector<ByteRange> ranges,
                                          int64_t size) {
  int64_t least = std::max(kMinPartBytes, (size + kMaxParts - 1) / kMaxParts);
  llvm::erase_if(
      ranges, [&](ByteRange range) { return range.end - range.begin < least; });
  llvm::sort(ranges, [](ByteRange a, ByteRange b) {
    return std::pair(b.end - b.begin, a.begin) <
           std::pair(a.end - a.begin, b.begin);
  });
  SmallVector<int64_t, 0> cuts = {0, size};
  for (auto side : {&ByteRange::begin, &ByteRange::end}) {
    for (ByteRange range : ranges) {
      int64_t cut = range.*side;
      int64_t *next = llvm::lower_bound(cuts, cut);
      if (*next - cut >= least && cut - next[-1] >= least)
        cuts.insert(next, cut);
    }
  }
  return cuts;
}

/// Joins each part that is not both written and read to a neighbour.
static void joinUnusedParts(SmallVectorImpl<int64_t> &cuts,
                            ArrayRef<Access *> accesses,
                            ArrayRef<ByteRange> ranges) {
  PartSet read = 0, written = 0;
  for (auto [access, range] : llvm::zip(accesses, ranges)) {
    PartSet parts = getParts(cuts, range);
    read |= access->reads ? parts : 0;
    written |= access->writes ? parts : 0;
  }
  PartSet used = read & written;
  for (unsigned part = cuts.size() - 2; part > 0; --part)
    if (!(used >> part & 1) ||
        (used & llvm::maskTrailingOnes<PartSet>(part)) == 0)
      cuts.erase(cuts.begin() + part);
}

static bool mayHaveParts(const Buffer &buffer) {
  return buffer.site && buffer.site->size >= 2 * kMinPartBytes &&
         buffer.isRead && buffer.isWritten && !buffer.getExistingOffset() &&
         !buffer.isFromCallee && !buffer.escapes && !buffer.isExposed &&
         buffer.results.empty();
}

void smem::findParts(const ModuleAnalysis &module, const Function &function,
                     BufferUses &uses) {
  if (module.getScope() == AnalysisScope::Function || function.isRecursive ||
      isConservative(function))
    return;
  // One buffer by itself shares with nothing.
  if (uses.buffers.size() < 2)
    return;
  std::vector<SmallVector<Access *>> accesses(uses.aliases.getAll().size());
  for (Access &access : uses.accesses)
    accesses[access.alias].push_back(&access);
  llvm::BitVector isMerged = uses.aliases.findMerged();
  int64_t budget = kMaxProofWork;
  Sweeper sweeper(module.get(function).indices, budget);
  AccessedBytes accessed(module.getModel(), function, uses.aliases, sweeper);

  for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
    ArrayRef<Access *> own = accesses[index];
    if (!mayHaveParts(buffer) || isConservative(buffer) || isMerged[index] ||
        own.size() > kMaxDividedAccesses)
      continue;
    SmallVector<ByteRange> ranges;
    for (const Access *access : own)
      ranges.push_back(accessed.getRange(*access, buffer.site->size));
    SmallVector<int64_t, 0> cuts = chooseCuts(ranges, buffer.site->size);
    joinUnusedParts(cuts, own, ranges);
    if (cuts.size() == 2)
      continue;
    for (auto [access, range] : llvm::zip(own, ranges))
      access->parts = getParts(cuts, range);
    buffer.cuts = std::move(cuts);
  }
}

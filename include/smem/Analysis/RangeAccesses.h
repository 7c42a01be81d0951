//===- RangeAccesses.h - Accesses at their places ---------------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_RANGEACCESSES_H
#define SMEM_ANALYSIS_RANGEACCESSES_H

#include "smem/Analysis/Hazards.h"
#include "smem/Analysis/Ownership.h"

#include "mlir/IR/Dominance.h"

namespace smem {

/// The kinds of synchronisation that reuse may need. Each is planned by itself.
inline constexpr std::array kSyncKinds = {Sync::ProxyFence, Sync::Barrier};

/// What a caller must know in order to synchronise a call, for one kind.
struct CallSummary {
  struct Ends {
    /// Before the first synchronisation, and after the last.
    Mode first = Mode::None;
    Mode last = Mode::None;
  };
  /// For the external buffers of the callee, under its indices.
  std::vector<Ends> buffers;
  Ends frame;
  bool alwaysSynchronizes = false;
};

/// For each of `kSyncKinds`. A recursive function has no entry.
using CallSummaries =
    DenseMap<const Function *, std::array<CallSummary, kSyncKinds.size()>>;

struct OrderingOptions {
  /// Also order the accesses within each buffer.
  bool withinBuffers = false;
};

/// Turns the accesses of one function into accesses to byte ranges, for any
/// placement.
class RangeAccesses {
public:
  RangeAccesses(const ModuleAnalysis &module, const Function &function,
                const CallSummaries &callees, OrderingOptions options)
      : module(module), analysis(module.get(function)), callees(callees),
        options(options) {}

  /// `extents` has the place of each local buffer; `kind` indexes `kSyncKinds`.
  /// Empty if there can be no hazard.
  std::vector<NodeAccesses> getNodeAccesses(ArrayRef<Extent> extents,
                                            unsigned kind);

  /// `added` are the nodes that get a new synchronisation.
  CallSummary summarize(ArrayRef<unsigned> added, unsigned kind) const;

private:
  const CallSummary *getCallee(unsigned node, unsigned kind) const;
  bool synchronizes(unsigned index, unsigned kind) const;
  bool followsEarlierCall() const;
  llvm::BitVector findLast(ArrayRef<unsigned> added, unsigned kind) const;
  CallSummary::Ends getModes(const Access &access, unsigned kind) const;
  std::vector<std::optional<Extent>> getWatched(ArrayRef<Extent> extents) const;
  SmallVector<RangeAccess, 1>
  getRanges(unsigned alias, ArrayRef<std::optional<Extent>> watched) const;
  unsigned getOrigin(unsigned alias, unsigned buffer) const;
  unsigned getOnlyThread(const Node &node);
  unsigned getPattern(const Access &access, int64_t offset);

  const ModuleAnalysis &module;
  const FunctionAnalysis &analysis;
  const CallSummaries &callees;
  OrderingOptions options;
  mlir::DominanceInfo dominance;
  DenseMap<const Access *, std::optional<Ownership>> ownerships;
  std::map<SmallVector<int64_t, 3>, unsigned> patterns;
  /// By role and group.
  DenseMap<std::tuple<Value, unsigned, Region *>, unsigned> singleThreads;
};

} // namespace smem

#endif // SMEM_ANALYSIS_RANGEACCESSES_H

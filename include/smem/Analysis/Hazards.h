//===- Hazards.h - Accesses that nothing orders -----------------*- C++ -*-===//
//
// Once buffers have offsets, a *hazard* is a pair of accesses to the same
// bytes, at least one of them a write, with no barrier between them: a read
// after a write (RAW), a write after a read (WAR), or a write after a write
// (WAW). In a *reuse hazard* the two are of different buffers, or of different
// instances.
//
// A dense, forward analysis finds them for one *scope* at a time: the block, or
// the group of a concurrent region.
// Lattice: the set of pending accesses, each to a byte range. Join: union.
// Transfer: a node's accesses are checked against the set and then added to it,
// and a barrier of the scope empties it. A divergent region has no place for a
// barrier, so it is checked as a whole from the node before it.
//
//     %a and %b are both at [0, 1024)     pending after the op
//     store %a[%i]                        write of a
//     gpu.barrier
//     load %a[%j]                         read of a
//     store %b[%i]                        read of a, write of b   <- WAR
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_HAZARDS_H
#define SMEM_ANALYSIS_HAZARDS_H

#include "smem/Analysis/Dataflow.h"
#include "smem/Analysis/ModuleAnalysis.h"

namespace smem {

/// Bytes of the arena, from `begin` up to `end`.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;
  solver::Half half = solver::Half::Both;
};

enum class Mode : uint8_t { None, Read, Write };

/// An access to a range of bytes, as far as it matters for ordering.
struct RangeAccess {
  /// As an alias or an instance: one that equals no other, not even itself.
  static constexpr unsigned kUnknown = ~0U;
  /// As an instance: whatever the caller has passed.
  static constexpr unsigned kParameter = ~1U;
  /// As a pattern.
  static constexpr unsigned kAtomic = ~1U;

  Extent bytes;
  /// Two accesses are to the same buffer if they agree in the alias, or in the
  /// buffer whose latest instance they access.
  unsigned alias = kUnknown;
  unsigned instance = kUnknown;
  /// Accesses of one pattern give each byte to the same thread.
  unsigned pattern = kUnknown;
  Mode mode = Mode::None;
  /// How far the buffer lies from its existing offset. The host compiler orders
  /// the accesses that agree in this.
  std::optional<int64_t> shift;
  /// Accesses that agree in this are made by one single thread.
  unsigned thread = kUnknown;
  /// For messages. Accesses that differ only in these two count as one.
  unsigned buffer = 0;
  unsigned node = 0;
};

/// What happens at one node, in the order of the members.
struct NodeAccesses {
  /// A barrier can go before the node even if the code is not proven uniform.
  bool synchronizesInside = false;
  /// The aliases that hold a new instance from here on.
  SmallVector<unsigned, 0> redefined;
  /// These must be ordered after the pending accesses.
  SmallVector<RangeAccess, 0> incoming;
  bool synchronizes = false;
  /// These become pending.
  SmallVector<RangeAccess, 0> outgoing;
};

struct Hazard {
  struct Side {
    unsigned node;
    unsigned buffer;
    Mode mode;
  } earlier, later;
  /// Otherwise it lies within one instance of one buffer.
  bool isReuse;
};

/// Sorted.
using PendingRanges = SmallVector<RangeAccess, 4>;

/// A proxy fence is analysed in the same way as a barrier, and called one here.
/// A scope is given by its concurrent region, or null for the block.
class HazardAnalysis
    : DenseAnalysis<HazardAnalysis, PendingRanges, Direction::Forward> {
public:
  HazardAnalysis(const FunctionAnalysis &analysis,
                 ArrayRef<NodeAccesses> accesses, bool withinBuffers);

  /// The nodes before which the node's scope is taken to get a new barrier.
  llvm::BitVector added;
  /// Grows with the time spent.
  size_t work = 0;

  /// Whether all threads of the node's scope can synchronise just before it.
  bool canSynchronizeBefore(unsigned node) const;

  /// The hazards of a scope that a barrier can order. Some may repeat.
  SmallVector<Hazard> findOrderable(Region *region);
  /// Those that no barrier can order, since they lie within divergent code.
  SmallVector<Hazard> findUnorderable(Region *region);
  /// Hazards at the first place that has any, on the paths through `node`.
  SmallVector<Hazard> findThrough(unsigned node);
  /// Adds a barrier as late as possible before each hazard of a scope.
  void addLatest(Region *region);

  /// The nodes whose accesses may be pending on reaching `node`, nearest first.
  SmallVector<unsigned> getNodesBefore(unsigned node);
  /// The added barriers that may be the next after `node`.
  SmallVector<unsigned> getAddedAfter(unsigned node);

private:
  enum class Goal { Add, FindFirst, FindOrderable, FindUnorderable };

  friend DenseAnalysis;
  static constexpr bool kKeepsFacts = false;
  static bool join(PendingRanges &into, const PendingRanges &from);
  bool transfer(unsigned node, PendingRanges &pending);
  bool admits(unsigned node) const {
    return !scope || graph[node].group == scope;
  }
  void widen(unsigned node, PendingRanges &pending) const;

  bool synchronizes(unsigned node) const;
  SmallVector<unsigned> enterScope(Region *region);
  void check(unsigned node, const PendingRanges &pending);
  void checkAhead(unsigned node, PendingRanges pending);
  void checkArms(unsigned branch);
  SmallVector<Hazard> run(ArrayRef<unsigned> starts, Goal newGoal);

  const FunctionAnalysis &analysis;
  ArrayRef<NodeAccesses> accesses;
  bool withinBuffers;
  /// For each alias, the last node with an incoming access through it.
  DenseMap<unsigned, unsigned> lastChecks;
  Region *scope = nullptr;
  Goal goal = Goal::Add;
  llvm::BitVector isStart;
  SmallVector<Hazard> found;
};

} // namespace smem

#endif // SMEM_ANALYSIS_HAZARDS_H

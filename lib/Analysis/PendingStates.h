//===- PendingStates.h - The lattice of PendingAccesses.cpp -----*- C++ -*-===//

#ifndef SMEM_LIB_ANALYSIS_PENDINGSTATES_H
#define SMEM_LIB_ANALYSIS_PENDINGSTATES_H

#include "smem/Analysis/BufferUses.h"

namespace smem::inflight {

/// Something that a thread knows about a value while its access is in flight.
struct Fact {
  static constexpr int kIsTrue = -1;
  static constexpr int kIsFalse = -2;

  Value value;
  /// The part of the access's key that the value equals, or one of the above.
  int meaning;

  bool operator==(const Fact &other) const {
    return value == other.value && meaning == other.meaning;
  }
};

/// One thread's access, on one path.
struct State {
  /// The node that has started it.
  unsigned start = 0;
  int64_t age = -1;
  size_t keySize = 0;
  SmallVector<Fact, 4> facts;
  /// The node by which it is proven to have ended, or 0.
  unsigned end = 0;
  /// Its buffer has been made again since it started.
  bool isOld = false;
  /// The parts of its buffer for which no other state outlasts it.
  PartSet parts = kAllParts;

  /// Whether this state ends no sooner than `other`, on every path.
  bool outlasts(const State &other) const {
    return age <= other.age && (end == 0 || end == other.end) &&
           isOld == other.isOld &&
           (facts.empty() || keySize == other.keySize) &&
           llvm::all_of(facts, [&](const Fact &fact) {
             return llvm::is_contained(other.facts, fact);
           });
  }
};

using States = SmallVector<State, 1>;

/// Returns whether `state` has added anything.
bool add(States &states, const State &state);

bool matchesKey(const State &state, ArrayRef<Value> key);

/// What a thread knows of the condition of `jump`.
Fact getFact(const Jump &jump, bool isTaken);

/// Takes `state` to the far side of `edge`, unless the thread cannot go there.
bool cross(const FlowGraph &graph, const Edge &edge, State &state);

} // namespace smem::inflight

#endif // SMEM_LIB_ANALYSIS_PENDINGSTATES_H

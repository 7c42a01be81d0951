//===- Facts.h - What may hold for the instances of buffers -----*- C++ -*-===//
//
// The elements of the lattice of Flow.h, which is forward and joins by union.
//
// A *fact* is about one instance of a buffer on one path, and perhaps about an
// access to it. It identifies the instance by its buffer, by whether it is the
// latest, and by the exact set of phis that are bound to it on that path. A
// transfer function adds facts, removes them, or rewrites each one of a set.
//
//                                 facts
//     %a = alloc                  a{}
//     %b = alloc                  a{}   b{}
//     %p = if %c { yield %a }     a{p}  b{}
//          else  { yield %b }     a{}   b{p}
//     store %p[%i]                a{p}  b{}  a{}  b{p}
//
// A phi is bound to one instance at a time, so a{p} and b{p} never hold on the
// same path, and the write through %p does not make one overwrite the other.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_FACTS_H
#define SMEM_LIB_VERIFY_FACTS_H

#include "Program.h"

namespace smem::verify {

struct Fact {
  unsigned buffer = 0;
  bool isLatest = true;
  /// In the sets of the program.
  Set aliases = 0;
  unsigned access = 0;
  /// 0 unless the access is in flight.
  unsigned pending = 0;
};

/// What can end an access that is in flight.
struct PendingAccess {
  unsigned queue = 0;
  /// How many groups were closed after its own.
  int64_t groups = kOpenGroup;
  /// For each part of the key, the aliases that have its value.
  SmallVector<Set, 2> key;
  /// The conditions that are false, and true, in the thread that started it.
  std::array<Set, 2> conditions = {};

  bool operator<(const PendingAccess &other) const {
    return std::tie(queue, groups, key, conditions) <
           std::tie(other.queue, other.groups, other.key, other.conditions);
  }
};

/// Identifies a function that is applied to sets, so that its results can be
/// cached.
struct Rule {
  enum Kind {
    IsLatest,
    HasAlias,
    LacksAliases,
    LacksShift,
    Writes,
    IsOrdinary,
    IsFreed,
    OtherThread,
    Complete,
    MarkOld,
    DropAliases,
    DivergentJoin,
    /// What a step does. The first parameter is the step.
    OfStep,
    /// What steps of one kind do. The parameters are the kind and its operands.
    OfKind,
  };
  Kind kind;
  int64_t a = 0, b = 0, c = 0;
};

class Facts : public Sets {
public:
  explicit Facts(Program &program) : program(program) {}

  Fact operator[](Key key) const { return facts[static_cast<uint32_t>(key)]; }
  Set add(Set set, const Fact &fact);
  bool has(Set set, const Fact &fact) { return contains(set, getKey(fact)); }
  /// The facts of `set`, each with `access` in place of its own.
  SmallVector<Fact> withAccess(Set set, unsigned access) const;

  const PendingAccess &getPending(const Fact &fact) const {
    return pendingAccesses[fact.pending];
  }
  unsigned addPending(const PendingAccess &pending) {
    return pendingAccesses.insert(pending);
  }

  /// `change` returns whether the fact is kept. It must not change the buffer.
  Set rewrite(Set set, Rule rule, function_ref<bool(Fact &)> change);

  Set getAbout(Set set, unsigned buffer) const {
    return getGroup(set, program.buffers[buffer].rank);
  }
  Set getLatest(Set set, unsigned buffer);
  Set getUniformPhis(const Fact &fact) {
    return program.sets.intersect(fact.aliases, program.uniformPhis);
  }
  bool isBound(const Fact &fact, Alias alias) const;
  /// The facts about the instances that `alias` is bound to.
  Set getBound(Set set, Alias alias);
  /// The facts about other instances that overlap that of `fact`, unless a host
  /// compiler or a consumer's barrier orders the two.
  Set getOverlappingOthers(Set set, const Fact &fact);

private:
  Key getKey(const Fact &fact);

  Program &program;
  std::vector<Fact> facts;
  DenseMap<std::tuple<unsigned, unsigned, Set, unsigned, unsigned>, unsigned>
      factIds;
  llvm::UniqueVector<PendingAccess> pendingAccesses;
  DenseMap<std::tuple<int, int64_t, int64_t, int64_t>, unsigned> ruleIds;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_FACTS_H

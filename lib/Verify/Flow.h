//===- Flow.h - The verifier's main flow analysis ---------------*- C++ -*-===//
//
// A dense, forward analysis. Hazards.cpp then checks each step against the
// state before it.
//
// Lattice: a `State`, with one set of facts (Facts.h) for each of its parts.
// Join: union, so a fact holds if it does on at least one path.
// Transfer (`apply`):
//  - A write makes its instance an owner, and other owners of its bytes lost.
//  - A complete overwrite first removes its instance from both of those sets.
//  - An access is unsynced until the next barrier. An asynchronous one is in
//    flight until its wait, and unsynced from there.
//  - Reallocating a buffer or binding a phi rewrites the facts about it.
//
//     %a and %b overlap    Owners  Lost  Unsynced
//     store %a[%i]         a             write of a
//     gpu.barrier          a
//     store %b[%i]         b       a     write of b
//     load %a[%j]          an error: %a is lost
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_FLOW_H
#define SMEM_LIB_VERIFY_FLOW_H

#include "Facts.h"

namespace smem::verify {

/// What holds at a point, on at least one path to it.
struct State {
  enum Part {
    /// The instances that exist,
    Instances,
    /// those that own their bytes, because they were written last,
    Owners,
    /// and those whose contents another has overwritten.
    Lost,
    InFlight,
    /// The accesses since the last barrier. In a concurrent region, only those
    /// since the group's.
    Unsynced,
    /// In a concurrent region: the accesses from before it,
    Inherited,
    /// and those that only a barrier of the group has followed.
    GroupSynced,
    /// The ordinary accesses since the last proxy fence.
    Unfenced,
    PartCount,
  };
  std::array<Set, PartCount> parts = {};

  Set &operator[](Part part) { return parts[part]; }
  Set operator[](Part part) const { return parts[part]; }
};

/// No buffer may have more combinations of aliases than this at one point.
inline constexpr size_t kMaxVariants = 1024;

class Flow {
public:
  Flow(const Module &module, Program &program)
      : facts(program), module(module), program(program) {}

  /// Finds the state at each node. False if aliases combine in too many ways.
  bool solve();

  const State &getEntry(unsigned node) const { return entries[node]; }

  /// Calls `visit` with each step of `node` and the state before it. Returns
  /// the state after the last.
  State replay(unsigned node,
               function_ref<void(const Step &, const State &)> visit);

  /// The instances that `step` accesses, as facts with that access.
  SmallVector<Fact> getAccessed(const Step &step, const State &state);

  Facts facts;

private:
  State makeInitialState();
  bool join(State &into, const State &from);
  void apply(const Step &step, State &state);

  void reallocate(unsigned buffer, State &state);
  void write(Alias alias, State &state);
  void forget(Alias alias, State &state);
  void dropDead(Set live, State &state);
  void addAccessed(const Step &step, State::Part part, State &state);
  void free(const Step &step, State &state);

  void start(const Step &step, State &state);
  void commit(unsigned queue, State &state);
  bool isEndedBy(const Fact &fact, const Step &step) const;
  void wait(const Step &step, State &state);
  void assume(const Step &step, State &state);

  using Binds = ArrayRef<std::pair<Alias, Alias>>;
  Set rebind(Set aliases, Binds binds, function_ref<bool(Alias)> isBound);
  void bind(Binds binds, State &state);
  void choose(const Step &step, State &state);
  void joinDivergent(Alias alias, State &state);
  void changeInstances(unsigned buffer, Rule rule, State &state,
                       function_ref<void(Fact &)> change);

  const Module &module;
  Program &program;
  std::vector<State> entries;
  bool isTooComplex = false;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_FLOW_H

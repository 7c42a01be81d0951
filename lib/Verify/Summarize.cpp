//===- Summarize.cpp - What callers must know of a function ---------------===//
//
// The probe stands for the caller's buffers. It is accessed just before the
// function starts, so while that access is unsynced, no barrier separates the
// function's accesses from the caller's.
//
//===----------------------------------------------------------------------===//

#include "Checks.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

static Operation *getOrigin(const Access &access) {
  return access.origin ? access.origin : access.op;
}

namespace {

class Summarizer {
public:
  Summarizer(const Program &program, Flow &flow, Summary &summary)
      : program(program), flow(flow), facts(flow.facts), summary(summary) {}

  LogicalResult run() {
    for (auto [index, node] : llvm::enumerate(program.nodes)) {
      State last =
          flow.replay(index, [&](const Step &step, const State &state) {
            addStep(step, state);
          });
      if (node.exit && failed(addExit(last)))
        return failure();
    }
    for (unsigned index : program.exposures) {
      const Access &access = program.accesses[index];
      for (Key buffer : program.getBuffers(access.alias))
        summary.exposures.try_emplace(program.buffers[buffer].port,
                                      getOrigin(access));
    }
    return success(llvm::all_of(program.results, [&](const auto &result) {
      return succeeded(addResult(result.first, result.second));
    }));
  }

private:
  void add(Step::Kind kind, const Fact &fact,
           const PendingAccess &pending = {}) {
    const Access &access = program.accesses[fact.access];
    Port port = program.buffers[fact.buffer].port;
    // Each call makes a new frame anyway.
    if (port.kind == Port::Probe ||
        (kind == Step::Reallocate && port.kind == Port::Frame))
      return;
    summary.entries.try_emplace({kind, port, access.reads, access.writes,
                                 access.byProxy, pending.queue, pending.groups},
                                getOrigin(access));
  }

  bool hasProbe(const State &state, State::Part part, unsigned access = 0) {
    return facts.has(state[part], {0, true, 0, access});
  }

  void addStep(const Step &step, const State &state) {
    bool isVisible =
        step.kind == Step::Reallocate || step.kind == Step::Use ||
        (step.kind == Step::NeedBarrier &&
         (hasProbe(state, State::Unsynced) ||
          hasProbe(state, State::Inherited))) ||
        (step.kind == Step::NeedFence && hasProbe(state, State::Unfenced));
    if (isVisible)
      for (const Fact &fact : flow.getAccessed(step, state))
        add(step.kind, fact);
  }

  LogicalResult checkMayOutlive(unsigned index, Operation *cause) {
    const Buffer &buffer = program.buffers[index];
    if (program.function.isRoot || buffer.port.kind != Port::Frame)
      return success();
    InFlightDiagnostic error =
        emitError(buffer.loc, "this buffer outlives its function, so it needs "
                              "a place of its own outside the frame");
    error.attachNote(cause->getLoc())
        << "it is kept by '" << cause->getName() << "'";
    return error;
  }

  LogicalResult addExit(const State &state) {
    summary.maySkipBarrier |= hasProbe(state, State::Unsynced);
    summary.maySkipFence |= hasProbe(state, State::Unfenced);
    for (Key key : facts.getKeys(state[State::Unsynced]))
      add(Step::MarkUnsynced, facts[key]);
    for (Key key : facts.getKeys(state[State::Unfenced]))
      add(Step::MarkUnfenced, facts[key]);

    DenseSet<unsigned> inFlight;
    for (Key key : facts.getKeys(state[State::InFlight])) {
      Fact fact = facts[key];
      inFlight.insert(fact.access);
      add(Step::Start, fact, facts.getPending(fact));
      if (failed(
              checkMayOutlive(fact.buffer, program.accesses[fact.access].op)))
        return failure();
    }
    for (auto [access, queue, groups] : program.pendingProbes) {
      if (inFlight.contains(access))
        summary.stillInFlight.emplace(queue, groups);
      if (hasProbe(state, State::Unsynced, access))
        summary.endedLate.emplace(queue, groups);
    }
    return success();
  }

  LogicalResult addResult(const Program::Result &result, Alias alias) {
    const AliasInfo &info = program.aliases[alias];
    if (info.isUncertain || !getAliasValue(program, result.value))
      summary.uncertainResults.insert(result.index);
    if (info.isUncertain || !info.isWhole ||
        !program.aliasOf.contains(result.value))
      summary.partialResults.insert(result.index);
    for (Key buffer : program.getBuffers(alias)) {
      if (failed(checkMayOutlive(buffer, result.op)))
        return failure();
      summary.results.emplace(result.index, program.buffers[buffer].port);
    }
    return success();
  }

  const Program &program;
  Flow &flow;
  Facts &facts;
  Summary &summary;
};

} // namespace

LogicalResult verify::summarize(const Program &program, Flow &flow,
                                Summary &summary) {
  return Summarizer(program, flow, summary).run();
}

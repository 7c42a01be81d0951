//===- PendingStates.cpp - The lattice of PendingAccesses.cpp -------------===//

#include "PendingStates.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace smem;
using namespace smem::inflight;

static bool isSameValue(Value a, Value b) {
  llvm::APInt x;
  llvm::APInt y;
  return a == b ||
         (matchPattern(a, m_ConstantInt(&x)) &&
          matchPattern(b, m_ConstantInt(&y)) && llvm::APInt::isSameValue(x, y));
}

bool inflight::matchesKey(const State &state, ArrayRef<Value> key) {
  return !key.empty() && key.size() == state.keySize &&
         llvm::all_of(llvm::enumerate(key), [&](auto part) {
           return llvm::any_of(state.facts, [&](const Fact &fact) {
             return fact.meaning == static_cast<int>(part.index()) &&
                    isSameValue(fact.value, part.value());
           });
         });
}

Fact inflight::getFact(const Jump &jump, bool isTaken) {
  return {jump.condition,
          jump.conditionHolds == isTaken ? Fact::kIsTrue : Fact::kIsFalse};
}

bool inflight::cross(const FlowGraph &graph, const Edge &edge, State &state) {
  if (edge.jump.condition &&
      llvm::is_contained(state.facts, getFact(edge.jump, /*isTaken=*/false)))
    return false;
  SmallVector<Fact, 2> passed;
  for (auto [source, value] : edge.jump.flows)
    for (const Fact &fact : state.facts)
      if (fact.value == source && fact.meaning >= 0)
        passed.push_back({value, fact.meaning});
  const Node &target = graph[edge.target];
  if (target.kind == Node::Kind::Start)
    llvm::erase_if(state.facts, [&](Fact &fact) {
      return fact.value.getParentBlock() == target.block &&
             !matchPattern(fact.value, m_Constant());
    });
  state.facts.append(passed);
  return true;
}

bool inflight::add(States &states, const State &state) {
  PartSet parts = state.parts;
  for (const State &old : states)
    if ((old.parts & parts) != 0 && old.outlasts(state) &&
        (parts &= ~old.parts) == 0)
      return false;
  llvm::erase_if(states, [&](State &old) {
    if (!state.outlasts(old))
      return false;
    if (!old.outlasts(state))
      return (old.parts &= ~parts) == 0;
    parts |= old.parts;
    return true;
  });
  states.emplace_back(state).parts = parts;
  // Paths can differ in exponentially many facts, and forgetting them is
  // safe. The earliest start loses least, since it outlasts few others.
  constexpr ptrdiff_t kMaxStates = 16;
  auto hasFacts = [](const State &any) { return !any.facts.empty(); };
  if (llvm::count_if(states, hasFacts) > kMaxStates) {
    State *earliest = llvm::min_element(states, [&](State &a, State &b) {
      return std::pair(!hasFacts(a), a.start) <
             std::pair(!hasFacts(b), b.start);
    });
    add(states, {earliest->start,
                 earliest->age,
                 0,
                 {},
                 earliest->end,
                 earliest->isOld,
                 earliest->parts});
  }
  return true;
}

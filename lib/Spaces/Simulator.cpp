//===- Simulator.cpp - The time that a function takes ---------------------===//
//
// It reads the rewritten IR, and shares only the costs of ops with the planner.
//
//===----------------------------------------------------------------------===//

#include "smem/Dialect/SmemDialect.h"
#include "smem/Spaces/Cost.h"

#include <cmath>
#include <deque>

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

namespace {

class Simulator {
public:
  Simulator(Model &model, Operation *function, const Machine &machine)
      : model(model), machine(machine),
        threads(estimateThreads(model, function)) {}

  struct Span {
    Time time = 0;
    /// How much of it the engine could use.
    Time spare = 0;
    bool hasCopies = false;

    void add(const Span &other, double times = 1) {
      time += std::round(other.time * times);
      spare += std::round(other.spare * times);
      hasCopies |= other.hasCopies;
    }
  };

  Span run(Region &region, unsigned depth) {
    Span span;
    for (Operation &op : region.getOps())
      span.add(run(&op, depth));
    return span;
  }

private:
  struct Copy {
    Value target;
    Time left;
  };

  void advance(Time spare) {
    for (; !queue.empty() && queue.front().left <= spare; queue.pop_front())
      spare -= queue.front().left;
    if (!queue.empty())
      queue.front().left -= spare;
  }

  Time waitFor(Value target) {
    Time stall = 0;
    Time ahead = 0;
    for (const Copy &copy : queue) {
      ahead += copy.left;
      stall = copy.target == target ? ahead : stall;
    }
    advance(stall);
    return stall;
  }

  /// The second iteration stands for all later ones.
  Span repeat(Region &region, double tripCount, unsigned depth) {
    constexpr unsigned kMaxDepthToRunTwice = 12;
    bool wasIdle = queue.empty();
    Span iteration = run(region, depth);
    Span all = iteration;
    if (iteration.hasCopies && !(wasIdle && queue.empty()) &&
        depth < kMaxDepthToRunTwice)
      iteration = run(region, depth);
    if (!iteration.hasCopies)
      advance(std::round(iteration.spare * (tripCount - 1)));
    all.add(iteration, tripCount - 1);
    return all;
  }

  /// Each arm starts from the same queue. Copies within an arm leave none.
  Span branch(Region &region, double share, unsigned depth) {
    std::deque<Copy> before = queue;
    Span arm;
    arm.add(run(region, depth), share);
    queue = std::move(before);
    return arm;
  }

  Span runRegions(Operation *op, unsigned depth) {
    Span all;
    Span arms;
    for (Region &region : op->getRegions()) {
      double runs = estimateRuns(region);
      if (runs > 1)
        all.add(repeat(region, runs, depth + 1));
      else if (runs == 1)
        all.add(run(region, depth));
      else if (runs > 0)
        arms.add(branch(region, runs, depth));
    }
    advance(arms.spare);
    all.add(arms);
    return all;
  }

  Span run(Operation *op, unsigned depth) {
    if (auto start = dyn_cast<CopyStartOp>(op)) {
      auto bytes =
          static_cast<int64_t>(getBytes(start.getSource().getType(), op));
      queue.push_back({start.getTarget(), machine.getCopyTime(bytes)});
      return {0, 0, true};
    }
    if (auto wait = dyn_cast<CopyWaitOp>(op)) {
      Time stall = waitFor(wait.getTarget());
      return {stall, stall, true};
    }
    if (model.isFunction(op))
      return {};
    Work work = getWork(model, op, estimateCost(model, op), threads);
    Span span{machine.getTime(work)};
    span.spare = span.time - machine.getSlowTime(work);
    advance(span.spare);
    if (!isLeaf(op))
      span.add(runRegions(op, depth));
    return span;
  }

  Model &model;
  const Machine &machine;
  double threads;
  std::deque<Copy> queue;
};

} // namespace

Time spaces::simulate(Model &model, Operation *function,
                      const Machine &machine) {
  return Simulator(model, function, machine)
      .run(function->getRegion(0), 0)
      .time;
}

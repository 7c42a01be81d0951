//===- Placement.cpp - Offsets for one function ---------------------------===//

#include "Placement.h"

#include "ExistingPlacement.h"
#include "smem/Analysis/Instances.h"

using namespace mlir;
using namespace smem;

using solver::Problem;
using solver::Solution;

namespace {

class FunctionPlacer {
public:
  FunctionPlacer(const ModuleAnalysis &module, const Function &function,
                 const AllocationOptions &options, Allocation &allocation,
                 CallSummaries &summaries)
      : function(function), analysis(module.get(function)),
        buffers(analysis.uses.buffers), options(options),
        allocation(allocation), summaries(summaries),
        planner(module, function, summaries, {}) {}

  LogicalResult run(PlacementGoal goal) {
    Interference interference(analysis, options.overwrites,
                              options.hasGroupBarriers(), options.target);
    if (failed(checkLiveInstances(analysis, interference.liveness)))
      return failure();
    std::vector<Lifetime> lifetimes;
    if (options.keepsProblems)
      lifetimes = interference.getLifetimes();
    problem = addFrames(interference.problem);
    if (failed(checkRecursion()))
      return failure();
    chooseHalves();
    if (llvm::any_of(buffers, [](auto &b) { return b.getExistingOffset(); })) {
      existing.emplace(buffers, std::move(problem), options.solver);
      problem = existing->getProblem();
    }
    FailureOr<Solution> least = solve(problem, options.solver);
    if (failed(least))
      return failure();
    if (!interference.overwrites.empty() && least->peak > least->lowerBound &&
        !existing)
      keepIfSmaller(addFrames(Interference(analysis, /*provesOverwrites=*/false,
                                           options.hasGroupBarriers())
                                  .problem),
                    *least);
    if (!existing)
      usePartsIfSmaller(interference, *least, goal);

    best = getExtents(least->offsets);
    if (!(goal.isSizeOnly && function.isRoot) &&
        failed(synchronize(least->peak, goal)))
      return failure();

    SMEM_ASSERT(best.size() == buffers.size(), "each buffer has an extent");
    FunctionAllocation result{best, 0, getLowerBound(*least),
                              std::move(least->heaviestClique), least->peak};
    for (Extent extent : best)
      result.size = std::max(result.size, extent.end);
    SMEM_ASSERT(result.lowerBound <= result.size, "no plan beats its bound");
    if (existing)
      result.conflictingOverlaps = existing->getKeptOverlaps();
    if (options.keepsProblems) {
      result.problem = std::move(problem);
      result.lifetimes = std::move(lifetimes);
    }
    allocation[&function] = std::move(result);
    return success();
  }

private:
  LogicalResult synchronize(int64_t leastSize, PlacementGoal goal) {
    int64_t size = std::max(leastSize, goal.enough.value_or(0));
    barriers = planner.plan(best);
    if (failed(planner.reportUnordered(barriers)))
      return failure();
    if (existing)
      for (const std::vector<int64_t> &offsets : existing->findClosest(size))
        consider(offsets, /*winsTies=*/true);
    cutBarriers(size, goal.enough.has_value());
    planner.summarize(barriers, summaries);
    return success();
  }

  /// All later searches keep these halves.
  void chooseHalves() {
    std::vector<solver::HalfChoice> start;
    for (const Buffer &buffer : buffers)
      start.push_back(buffer.site ? buffer.site->half : solver::HalfChoice());
    halves = solver::chooseHalves(problem, start, options.solver);
    if (llvm::any_of(halves,
                     [](auto half) { return half != solver::Half::Both; }))
      problem = solver::restrictToHalves(std::move(problem), halves);
  }

  bool isRecursiveFrame(const Buffer &buffer) const {
    return buffer.callee && buffer.callee->component == function.component;
  }

  Problem addFrames(Problem made) const {
    for (auto [buffer, entry] : llvm::zip(buffers, made.buffers)) {
      if (isRecursiveFrame(buffer))
        entry.alignment = 1;
      else if (buffer.callee && buffer.isLocal)
        entry.size = allocation.at(buffer.callee).size;
    }
    return made;
  }

  /// A recursive call gets the caller's own frame, which must then be free.
  LogicalResult checkRecursion() const {
    auto check = [&](unsigned frame, unsigned kept) -> LogicalResult {
      if (!isRecursiveFrame(buffers[frame]) || problem.buffers[kept].size == 0)
        return success();
      InFlightDiagnostic error = emitError(buffers[frame].site->loc);
      error
          << "this recursive call keeps a buffer, so shared memory would grow "
             "without bound";
      error.attachNote(buffers[kept].site->loc) << "the buffer";
      return error;
    };
    if (!function.isRecursive)
      return success();
    for (auto [a, b] : problem.conflicts)
      if (failed(check(a, b)) || failed(check(b, a)))
        return failure();
    for (auto [frame, entry] : llvm::enumerate(problem.buffers))
      if (isRecursiveFrame(buffers[frame]))
        for (auto [kept, other] : llvm::enumerate(problem.buffers))
          if (intersect(entry.lifetime, other.lifetime) &&
              failed(check(frame, kept)))
            return failure();
    return success();
  }

  FailureOr<Solution> solve(const Problem &asked,
                            const solver::Options &how) const {
    auto result = solver::solve(asked, how);
    if (auto *solution = std::get_if<Solution>(&result))
      return std::move(*solution);
    const auto &fault = std::get<solver::Error>(result);
    ArrayRef<unsigned> culprits = fault.buffers;
    InFlightDiagnostic error =
        emitError(culprits.empty() ? function.op->getLoc()
                                   : buffers[culprits.back()].site->loc);
    error << fault.message;
    if (culprits.size() > 1)
      error.attachNote(buffers[culprits.front()].site->loc)
          << "the other buffer";
    return failure();
  }

  /// A heuristic may do better on the coarser problem, and a finer analysis
  /// must never give a larger plan.
  void keepIfSmaller(const Problem &coarse, Solution &solution) const {
    auto result = solver::solve(coarse, options.solver);
    auto *other = std::get_if<Solution>(&result);
    if (other && other->peak < solution.peak &&
        !solver::checkPlacement(problem, other->offsets)) {
      solution.offsets = std::move(other->offsets);
      solution.peak = other->peak;
    }
  }

  /// Parts may take turns row by row, with a barrier for each. More than one
  /// new barrier for each buffer is only worth it where bytes are short.
  bool costsManyBarriers(const Solution &whole, const Solution &divided,
                         PlacementGoal goal) {
    int64_t room = goal.sparesBarriers
                       ? options.getLimit().value_or(2 * whole.peak) / 2
                       : goal.enough.value_or(0);
    if (whole.peak > room)
      return false;
    auto count = [&](const Solution &solution) {
      return planner.plan(getExtents(solution.offsets)).nodes.back().size();
    };
    return count(divided) > count(whole) + buffers.size();
  }

  /// Buffers stay whole unless their parts save bytes.
  void usePartsIfSmaller(const Interference &interference, Solution &solution,
                         PlacementGoal goal) {
    if (llvm::any_of(problem.buffers, [&](const solver::Buffer &buffer) {
          return buffer.size == solution.peak;
        }))
      return;
    std::optional<Problem> parts = interference.getProblemOfParts();
    if (!parts)
      return;
    Problem finer = addFrames(std::move(*parts));
    auto result = solver::solve(finer, options.solver);
    auto *other = std::get_if<Solution>(&result);
    if (!other)
      return;
    solution.lowerBound = other->lowerBound;
    if (other->peak < solution.peak &&
        !costsManyBarriers(solution, *other, goal)) {
      solution = std::move(*other);
      problem = std::move(finer);
    }
  }

  /// A frame may be larger than it has to be.
  int64_t getLowerBound(const Solution &solution) const {
    std::optional<Problem> relaxed;
    for (auto [index, buffer] : llvm::enumerate(buffers)) {
      if (!buffer.callee || isRecursiveFrame(buffer))
        continue;
      const FunctionAllocation &callee = allocation.at(buffer.callee);
      if (callee.lowerBound == callee.size)
        continue;
      if (!relaxed)
        relaxed = problem;
      relaxed->buffers[index].size = callee.lowerBound;
    }
    if (!relaxed)
      return solution.lowerBound;
    return solve(*relaxed, {"auto", /*effort=*/0})
        .value_or(Solution())
        .lowerBound;
  }

  std::vector<Extent> getExtents(ArrayRef<int64_t> offsets) const {
    std::vector<Extent> extents;
    for (auto [offset, entry, half] :
         llvm::zip(offsets, problem.buffers, halves))
      extents.push_back({offset, offset + entry.size, half});
    return extents;
  }

  /// Returns the barriers of a placement, and keeps it if it is the cheapest so
  /// far.
  BarrierPlan consider(ArrayRef<int64_t> offsets, bool winsTies) {
    std::vector<Extent> extents = getExtents(offsets);
    BarrierPlan plan = planner.plan(extents);
    if (plan.cost < barriers.cost + winsTies && plan.unordered.empty()) {
      best = std::move(extents);
      barriers = plan;
    }
    return plan;
  }

  /// Considers a placement within `problem.capacity`, if there is one.
  std::optional<BarrierPlan> tryPlacement(const solver::Options &how) {
    auto result = solver::solve(problem, how);
    const auto *solution = std::get_if<Solution>(&result);
    if (!solution || solution->peak > problem.capacity)
      return std::nullopt;
    return consider(solution->offsets, /*winsTies=*/false);
  }

  /// Tries to do without each barrier of `plan`, by keeping apart the buffers
  /// that need it.
  void search(const BarrierPlan &plan) {
    for (ArrayRef<Hazard> hazards : plan.causes) {
      if (triesLeft == 0 || barriers.cost == 0)
        return;
      std::vector<std::pair<unsigned, unsigned>> pairs;
      for (const Hazard &hazard : hazards)
        pairs.emplace_back(
            std::minmax(hazard.earlier.buffer, hazard.later.buffer));
      llvm::sort(pairs);
      pairs.erase(llvm::unique(pairs), pairs.end());
      if (pairs.empty() || llvm::is_contained(tried, pairs) ||
          llvm::any_of(pairs, [&](auto pair) { return mustOverlap(pair); }))
        continue;

      --triesLeft;
      size_t numConflicts = problem.conflicts.size();
      llvm::append_range(problem.conflicts, pairs);
      tried.push_back(std::move(pairs));
      size_t numTried = tried.size();
      if (auto next =
              tryPlacement({options.solver.strategy, getSearchEffort(), true}))
        search(*next);
      tried.resize(numTried);
      problem.conflicts.resize(numConflicts);
    }
  }

  /// The exact search has a budget of its own for each try, which only a small
  /// problem cannot use up.
  unsigned getSearchEffort() const {
    constexpr size_t kMaxExactBuffers = 12;
    return buffers.size() <= kMaxExactBuffers ? options.solver.effort : 0;
  }

  bool mustOverlap(std::pair<unsigned, unsigned> pair) const {
    return pair.first == pair.second ||
           problem.buffers[pair.first].size +
                   problem.buffers[pair.second].size >
               problem.capacity;
  }

  /// Looks among the placements of at most `size` bytes for a cheaper one.
  void cutBarriers(int64_t size, bool mayGrow) {
    if (barriers.cost == 0 || function.isRecursive)
      return;
    problem.capacity = size;
    if (mayGrow && tryPlacement({"no-reuse"}))
      return;
    // The other strategies are known by their own placements.
    if (!llvm::is_contained({"auto", "exact"},
                            StringRef(options.solver.strategy)))
      return;
    // Each try walks the whole function, so a large one gets few.
    constexpr size_t kMaxTries = 32;
    constexpr size_t kNodesForAllTries = 8192;
    constexpr size_t kMaxEffort = 32;
    triesLeft = std::min<size_t>(options.solver.effort, kMaxEffort) *
                std::min(kMaxTries, kNodesForAllTries / analysis.graph.size());
    search(BarrierPlan(barriers));
  }

  const Function &function;
  const FunctionAnalysis &analysis;
  ArrayRef<Buffer> buffers;
  const AllocationOptions &options;
  Allocation &allocation;
  CallSummaries &summaries;
  BarrierPlanner planner;
  Problem problem;
  std::vector<solver::Half> halves;
  std::optional<ExistingPlacement> existing;

  std::vector<Extent> best;
  BarrierPlan barriers;
  size_t triesLeft = 0;
  /// What this branch of the search, or an earlier one beside it, keeps apart.
  std::vector<std::vector<std::pair<unsigned, unsigned>>> tried;
};

} // namespace

LogicalResult smem::placeFunction(const ModuleAnalysis &module,
                                  const Function &function,
                                  const AllocationOptions &options,
                                  PlacementGoal goal, Allocation &allocation,
                                  CallSummaries &summaries) {
  return FunctionPlacer(module, function, options, allocation, summaries)
      .run(goal);
}

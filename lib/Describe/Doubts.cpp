//===- Doubts.cpp - What conservative assumptions cost --------------------===//
//
// Each figure comes from solving the problem again without some assumptions.
//
//===----------------------------------------------------------------------===//

#include "smem/Describe/Doubts.h"

#include "Assumptions.h"

#include <map>

using namespace mlir;
using namespace smem;

namespace {

class DoubtFinder {
public:
  DoubtFinder(const FunctionAnalysis &analysis,
              const FunctionAllocation &allocation,
              const AllocationOptions &options, const ModuleDoubts &callees)
      : analysis(analysis), allocation(allocation), options(options),
        callees(callees) {}

  FunctionDoubts run() {
    std::vector<Assumed> needed = findAssumptions(analysis, callees);
    if (needed.empty())
      return {};
    int64_t best = solveWithout(needed);
    // Another strategy may do better than the plan with all assumptions kept.
    int64_t least = allocation.leastSize;
    if (best < least && least > allocation.lowerBound)
      least = solveWithout({});
    if (best >= least)
      return {};

    std::map<report::Assumption, std::vector<Assumed>> kinds;
    for (const Assumed &assumed : needed)
      kinds[assumed.assumption].push_back(assumed);
    FunctionDoubts result{{}, least - best};
    for (const auto &[kind, own] : kinds) {
      int64_t alone = kinds.size() == 1 ? best : solveWithout(own);
      if (alone < least) {
        result.doubts.push_back({kind, blame({}, own, alone), alone, false});
        continue;
      }
      std::vector<Assumed> others = needed;
      llvm::erase_if(others, [kind = kind](const Assumed &assumed) {
        return assumed.assumption == kind;
      });
      if (solveWithout(others) <= best)
        needed = std::move(others);
      else
        result.doubts.push_back({kind, blame(others, own, best), best, true});
    }
    return result;
  }

private:
  /// Never more than the plan takes.
  int64_t solveWithout(ArrayRef<Assumed> dropped) const {
    solver::Problem problem = getProblemWithout(analysis, dropped, options);
    ArrayRef<Buffer> buffers = analysis.uses.buffers;
    for (auto [entry, buffer, extent] :
         llvm::zip(problem.buffers, buffers, allocation.extents))
      if (buffer.callee && buffer.isLocal)
        entry.size = extent.end - extent.begin;
    for (const Assumed &assumed : dropped) {
      if (assumed.subject != Assumed::Subject::Frame)
        continue;
      int64_t &size = problem.buffers[assumed.index].size;
      size -= std::min(size, callees.at(buffers[assumed.index].callee).cost);
    }
    // Beyond this many buffers, one search may cost more than the whole plan.
    constexpr size_t kMaxSearched = 32;
    solver::Options how = options.solver;
    how.strategy = "auto";
    how.effort = std::min<unsigned>(how.effort, buffers.size() <= kMaxSearched);
    auto result = solver::solve(problem, how);
    const auto *solution = std::get_if<solver::Solution>(&result);
    return solution ? std::min(solution->peak, allocation.leastSize)
                    : allocation.leastSize;
  }

  /// The op of the last assumption in the shortest prefix of `suspects` that,
  /// with `others`, leads to `goal` bytes.
  Operation *blame(ArrayRef<Assumed> others, ArrayRef<Assumed> suspects,
                   int64_t goal) const {
    auto lengths = llvm::seq<size_t>(1, suspects.size());
    auto enough = llvm::partition_point(lengths, [&](size_t length) {
      std::vector<Assumed> dropped = others;
      llvm::append_range(dropped, suspects.take_front(length));
      return solveWithout(dropped) > goal;
    });
    return suspects[enough - lengths.begin()].op;
  }

  const FunctionAnalysis &analysis;
  const FunctionAllocation &allocation;
  const AllocationOptions &options;
  const ModuleDoubts &callees;
};

} // namespace

FunctionDoubts smem::findDoubts(const FunctionAnalysis &analysis,
                                const FunctionAllocation &allocation,
                                const AllocationOptions &options,
                                const ModuleDoubts &callees) {
  // Its calls take the frame that they are in, which other functions share.
  if (analysis.function.isRecursive)
    return {};
  return DoubtFinder(analysis, allocation, options, callees).run();
}

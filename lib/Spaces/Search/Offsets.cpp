//===- Offsets.cpp - Places in fast memory --------------------------------===//

#include "Search/Search.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

namespace {

/// The solver's problem for a plan.
struct Packing {
  Packing(const Program &program, const Assignments &assignments) {
    for (auto [index, buffer, assignment] :
         llvm::enumerate(program.buffers, assignments)) {
      if (assignment.isWhole) {
        owners.push_back(index);
        problem.buffers.push_back({buffer.size, buffer.alignment,
                                   getLifetime(program, buffer, assignment),
                                   buffer.pinnedOffset});
      }
      for (const Residency &residency : assignment.residencies) {
        owners.push_back(index);
        add(buffer, residency, getClaims(program, buffer, residency));
      }
    }
    problem.capacity = std::max<int64_t>(program.capacity - keptBytes, 0);
  }

  void add(const spaces::Buffer &buffer, const Residency &residency,
           ArrayRef<Claim> claims) {
    int64_t size = buffer.ranges[residency.range].size;
    solver::Buffer &entry = problem.buffers.emplace_back();
    if (residency.isKept) {
      keptBytes += claims.front().bytes;
      return;
    }
    entry = {size, buffer.alignment};
    for (Claim claim : claims)
      if (claim.bytes < size)
        entry.windows.push_back({claim.time, {0, claim.bytes}});
      else
        entry.lifetime.push_back(claim.time);
  }

  std::variant<solver::Solution, solver::Error>
  solve(StringRef strategy) const {
    solver::Options how{strategy.str()};
    how.anyFit = true;
    return solver::solve(problem, how);
  }

  solver::Problem problem;
  std::vector<unsigned> owners;
  int64_t keptBytes = 0;
};

} // namespace

static Assignments getRequired(const Program &program) {
  Assignments assignments;
  for (const spaces::Buffer &buffer : program.buffers)
    assignments.push_back({buffer.mustBeWhole});
  return assignments;
}

LogicalResult spaces::checkPins(const Program &program) {
  Packing packing(program, getRequired(program));
  auto getLoc = [&](unsigned entry) {
    return program.buffers[packing.owners[entry]].loc;
  };
  auto result = packing.solve("auto");
  if (const auto *fault = std::get_if<solver::Error>(&result)) {
    InFlightDiagnostic error = emitError(program.function->getLoc())
                               << fault->message;
    for (unsigned entry : fault->buffers)
      error.attachNote(getLoc(entry)) << "this buffer";
    return error;
  }
  const auto &solution = std::get<solver::Solution>(result);
  if (solution.peak <= program.capacity)
    return success();
  InFlightDiagnostic error = emitError(program.function->getLoc());
  error << "the buffers that are pinned to fast memory do not fit: they need "
        << solution.peak << " bytes, and there are " << program.capacity;
  for (unsigned entry :
       solution.status == solver::Status::Infeasible
           ? solver::findInfeasibleSet(packing.problem, solution).buffers
           : solution.heaviestClique)
    error.attachNote(getLoc(entry))
        << packing.problem.buffers[entry].size << " bytes are pinned here";
  return error;
}

/// Without `repacks`, one greedy pass decides.
static std::vector<int64_t> findOffsets(const Program &program,
                                        Packing &packing, bool repacks) {
  auto solve = [&](StringRef strategy) {
    return std::get<solver::Solution>(packing.solve(strategy));
  };
  solver::Solution solution = solve("best-fit");
  if (solution.peak > packing.problem.capacity && repacks)
    solution = solve("auto");
  bool losesRequired = false;
  for (auto [owner, entry, offset] :
       llvm::zip(packing.owners, packing.problem.buffers, solution.offsets))
    losesRequired |= program.buffers[owner].mustBeWhole &&
                     offset + entry.size > packing.problem.capacity;
  if (!losesRequired)
    return solution.offsets;

  // Place the buffers that must be in fast memory first.
  Packing required(program, getRequired(program));
  std::vector<int64_t> first =
      std::get<solver::Solution>(required.solve("auto")).offsets;
  size_t next = 0;
  for (auto [owner, entry] : llvm::zip(packing.owners, packing.problem.buffers))
    if (program.buffers[owner].mustBeWhole)
      entry.pinnedOffset = first[next++];
  return solve(repacks ? "auto" : "best-fit").offsets;
}

/// Returns by how much the plan was too large. Its buffers above the capacity
/// go to slow memory.
static int64_t fit(const Program &program, const Options &options,
                   Placement &placement) {
  Packing packing(program, placement.assignments);
  std::vector<int64_t> offsets = findOffsets(program, packing, options.repacks);
  placement.offsets.assign(program.buffers.size(), {});
  placement.keptBytes = packing.keptBytes;
  placement.peak = packing.keptBytes;
  int64_t excess = 0;
  for (auto [owner, entry, offset] :
       llvm::zip(packing.owners, packing.problem.buffers, offsets)) {
    placement.offsets[owner].push_back(offset);
    placement.peak =
        std::max(placement.peak, packing.keptBytes + offset + entry.size);
    int64_t over =
        entry.size == 0 ? 0 : offset + entry.size - *packing.problem.capacity;
    excess = std::max(excess, over);
    if (over > 0 && !program.buffers[owner].mustBeWhole)
      placement.assignments[owner] = {};
  }
  return excess;
}

static Time getCost(const Program &program, const Options &options,
                    const Assignments &assignments) {
  Plan plan(program, options, program.capacity);
  plan.setAll(assignments);
  return plan.getCost();
}

Placement spaces::planWithOffsets(const Program &program,
                                  const Options &options) {
  Placement best{search(program, options, program.capacity)};
  Time hoped = getCost(program, options, best.assignments);
  int64_t excess = fit(program, options, best);
  Time cost = excess == 0 ? hoped : getCost(program, options, best.assignments);
  constexpr double kSmallLoss = 1.005;
  if (cost <= hoped * kSmallLoss || excess >= program.capacity)
    return best;
  // A plan for a smaller capacity may lose less than dropping those buffers.
  Placement other{search(program, options, program.capacity - excess)};
  fit(program, options, other);
  return getCost(program, options, other.assignments) < cost ? other : best;
}

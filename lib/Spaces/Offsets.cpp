//===- Offsets.cpp - Places in fast memory --------------------------------===//

#include "Offsets.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

namespace {

/// The solver's problem for a plan.
struct Packing {
  Packing(const Program &program, const Residences &residences) {
    for (auto [index, buffer, residence] :
         llvm::enumerate(program.buffers, residences)) {
      if (residence.isWhole) {
        owners.push_back(index);
        problem.buffers.push_back({buffer.size, buffer.alignment,
                                   getLifetime(program, buffer, residence),
                                   buffer.pinnedOffset});
      }
      for (const Stay &stay : residence.stays) {
        owners.push_back(index);
        add(buffer, stay, getClaims(program, buffer, stay));
      }
    }
    problem.capacity = std::max<int64_t>(program.capacity - keptBytes, 0);
  }

  void add(const spaces::Buffer &buffer, const Stay &stay,
           ArrayRef<Claim> claims) {
    int64_t size = buffer.tracks[stay.track].size;
    solver::Buffer &entry = problem.buffers.emplace_back();
    if (stay.isKept) {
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

static Residences getRequired(const Program &program) {
  Residences residences;
  for (const spaces::Buffer &buffer : program.buffers)
    residences.push_back({buffer.mustBeWhole});
  return residences;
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

  // What cannot be given up goes first.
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
  Packing packing(program, placement.residences);
  std::vector<int64_t> offsets = findOffsets(program, packing, options.repacks);
  placement.offsets.assign(program.buffers.size(), {});
  placement.keptBytes = packing.keptBytes;
  int64_t excess = 0;
  for (auto [owner, entry, offset] :
       llvm::zip(packing.owners, packing.problem.buffers, offsets)) {
    placement.offsets[owner].push_back(offset);
    int64_t over =
        entry.size == 0 ? 0 : offset + entry.size - *packing.problem.capacity;
    excess = std::max(excess, over);
    if (over > 0 && !program.buffers[owner].mustBeWhole)
      placement.residences[owner] = {};
  }
  return excess;
}

static Time getCost(const Program &program, const Options &options,
                    const Residences &residences) {
  Plan plan(program, options, program.capacity);
  plan.setAll(residences);
  return plan.getCost();
}

Placement spaces::planWithOffsets(const Program &program,
                                  const Options &options) {
  Placement best{search(program, options, program.capacity)};
  Time hoped = getCost(program, options, best.residences);
  int64_t excess = fit(program, options, best);
  Time cost = excess == 0 ? hoped : getCost(program, options, best.residences);
  constexpr double kSmallLoss = 1.005;
  if (cost <= hoped * kSmallLoss || excess >= program.capacity)
    return best;
  // With some room to spare, less may be lost than those buffers.
  Placement other{search(program, options, program.capacity - excess)};
  fit(program, options, other);
  return getCost(program, options, other.residences) < cost ? other : best;
}

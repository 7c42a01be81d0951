//===- Check.cpp - Check a solution that any tool made --------------------===//

#include "Check.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <numeric>

using namespace llvm;
using namespace smem::tool;
namespace solver = smem::solver;

using Offsets = std::vector<int64_t>;

static std::optional<Offsets> takeOffsets(TableFile &file) {
  Offsets offsets;
  for (solver::Buffer &buffer : file.problem.buffers) {
    if (!buffer.pinnedOffset) {
      file.report(offsets.size(), "error", " has no offset to check");
      return std::nullopt;
    }
    offsets.push_back(*buffer.pinnedOffset);
    buffer.pinnedOffset.reset();
  }
  return offsets;
}

/// Rows with the same id stay in their order.
static std::vector<unsigned> sortById(const TableFile &file) {
  std::vector<unsigned> order(file.rows.size());
  std::iota(order.begin(), order.end(), 0);
  llvm::sort(order, [&](unsigned a, unsigned b) {
    return std::tie(file.rows[a].id, a) < std::tie(file.rows[b].id, b);
  });
  return order;
}

/// The offsets of a solution, in the order of the problem's rows.
static std::optional<Offsets> readOffsets(const std::string &path,
                                          const TableFile &problem) {
  std::optional<TableFile> solution = TableFile::read(path);
  std::optional<Offsets> own = solution ? takeOffsets(*solution) : std::nullopt;
  if (!solution || !own)
    return std::nullopt;
  std::vector<unsigned> asked = sortById(problem);
  std::vector<unsigned> given = sortById(*solution);
  Offsets offsets(asked.size());
  for (size_t i = 0; i < std::max(asked.size(), given.size()); ++i) {
    if (i == given.size() ||
        (i < asked.size() &&
         problem.rows[asked[i]].id < solution->rows[given[i]].id)) {
      problem.report(asked[i], "error", " is not in " + solution->name);
      return std::nullopt;
    }
    if (i == asked.size() ||
        problem.rows[asked[i]].id != solution->rows[given[i]].id) {
      solution->report(given[i], "error", " is not in " + problem.name);
      return std::nullopt;
    }
    offsets[asked[i]] = (*own)[given[i]];
  }
  return offsets;
}

ExitCode smem::tool::checkSolution(TableFile problem, const std::string &path,
                                   const Flags &flags) {
  std::optional<Offsets> offsets =
      path.empty() ? takeOffsets(problem) : readOffsets(path, problem);
  if (!offsets)
    return kBadInput;
  if (auto error = solver::checkPlacement(problem.problem, *offsets)) {
    problem.report(*error);
    return kNoPlacement;
  }
  int64_t peak = 0;
  for (auto [index, buffer] : enumerate(problem.problem.buffers)) {
    int64_t end = (*offsets)[index] + buffer.size;
    if (flags.capacity && end > *flags.capacity) {
      problem.report(index, "error",
                     " ends at " + Twine(end) + ", above the capacity of " +
                         Twine(*flags.capacity));
      return kNoPlacement;
    }
    peak = std::max(peak, end);
  }
  if (!flags.isQuiet)
    errs() << "valid: peak " << peak << "\n";
  return kSuccess;
}

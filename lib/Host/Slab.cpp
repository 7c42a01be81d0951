//===- Slab.cpp - The buffers of one slab ---------------------------------===//

#include "smem/Host/Host.h"
#include "smem/Report/Figures.h"

using namespace smem;
using namespace smem::host;

std::optional<solver::Error> Slab::solve() {
  auto result = solver::solve(table.problem, options);
  if (auto *error = std::get_if<solver::Error>(&result))
    return std::move(*error);
  solution = std::get<solver::Solution>(std::move(result));
  return std::nullopt;
}

size_t Slab::countReused() const {
  std::vector<solver::ByteRange> places;
  for (auto [buffer, offset] :
       llvm::zip(table.problem.buffers, solution.offsets))
    if (buffer.size != 0 && !buffer.lifetime.empty())
      places.push_back({offset, offset + buffer.size});
  llvm::sort(places, [](auto a, auto b) { return a.begin < b.begin; });
  size_t count = 0;
  int64_t reached = 0;
  for (auto [index, place] : llvm::enumerate(places)) {
    count += place.begin < reached ||
             (index + 1 < places.size() && places[index + 1].begin < place.end);
    reached = std::max(reached, place.end);
  }
  return count;
}

report::Arena Slab::describe(std::string name) const {
  report::Arena arena = std::move(
      report::describeSolution(table, solution, options, "").kernels.front());
  arena.name = std::move(name);
  for (auto [buffer, location] : llvm::zip(arena.buffers, locations)) {
    buffer.name.clear();
    buffer.kind = report::Kind::Allocation;
    buffer.location = location;
  }
  if (isDynamic)
    arena.notes.emplace_back(
        "a dynamic buffer has the greatest size that a run has asked for");
  return arena;
}

report::Report host::describe(ArrayRef<Slab> slabs, StringRef function) {
  report::Report report;
  for (const Slab &slab : slabs)
    report.kernels.push_back(slab.describe(
        function.str() + (report.kernels.empty() ? "" : ", outputs")));
  return report;
}

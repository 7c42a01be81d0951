//===- Subproblem.cpp - Some of a problem's buffers -----------------------===//

#include "Subproblem.h"

using namespace smem::solver;

DisjointSets smem::solver::getTies(const Problem &problem) {
  DisjointSets ties(problem.buffers.size());
  for (auto [a, b] : problem.sameOffset)
    ties.join(a, b);
  return ties;
}

std::vector<Problem>
smem::solver::getSubproblems(const Problem &problem,
                             const std::vector<Order> &subsets) {
  struct Place {
    Problem *part = nullptr;
    unsigned index = 0;
  };
  std::vector<Problem> parts(subsets.size());
  std::vector<Place> places(problem.buffers.size());
  // Two buffers stay tied when those between them are left out.
  DisjointSets ties = getTies(problem);
  std::vector<Place> lastOfTie(problem.buffers.size());
  for (size_t i = 0; i < subsets.size(); ++i) {
    Problem &part = parts[i];
    part.capacity = problem.capacity;
    for (unsigned buffer : subsets[i]) {
      Place place = {&part, static_cast<unsigned>(part.buffers.size())};
      places[buffer] = place;
      part.buffers.push_back(problem.buffers[buffer]);
      Place last = std::exchange(lastOfTie[ties.find(buffer)], place);
      if (last.part == &part)
        part.sameOffset.emplace_back(last.index, place.index);
    }
  }
  for (auto [a, b] : problem.conflicts)
    if (places[a].part && places[a].part == places[b].part)
      places[a].part->conflicts.emplace_back(places[a].index, places[b].index);
  return parts;
}

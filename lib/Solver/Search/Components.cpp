//===- Components.cpp - Split a problem into independent parts ------------===//

#include "Search/Components.h"

#include "Subproblem.h"

using namespace smem::solver;

static DisjointSets connect(const Instance &instance) {
  DisjointSets sets(instance.size());
  unsigned numLive = 0;
  unsigned lastStarted = 0;
  for (const Event &event : instance.getEvents()) {
    if (!event.isStart) {
      --numLive;
      continue;
    }
    if (numLive++ > 0)
      sets.join(lastStarted, event.buffer);
    lastStarted = event.buffer;
  }
  for (auto [a, b] : instance.getProblem().conflicts)
    if (instance[a].size > 0 && instance[b].size > 0)
      sets.join(a, b);
  return sets;
}

std::vector<Component> smem::solver::getComponents(
    const Instance &instance,
    const std::function<bool(const Order &)> &isWanted) {
  DisjointSets sets = connect(instance);
  // For each leader, its component, if that has two buffers.
  std::vector<std::optional<unsigned>> indices(instance.size());
  std::vector<Order> groups;
  for (unsigned i = 0; i < instance.size(); ++i) {
    unsigned leader = sets.find(i);
    if (leader == i)
      continue;
    std::optional<unsigned> &index = indices[leader];
    if (!index) {
      index = groups.size();
      groups.push_back({leader});
    }
    groups[*index].push_back(i);
  }
  for (Order &group : groups)
    if (!isWanted(group))
      indices[group.front()].reset();

  std::vector<Order> members(groups.size());
  for (unsigned i = 0; i < instance.getOriginal().buffers.size(); ++i)
    if (std::optional<unsigned> index =
            indices[sets.find(instance.getHolder(i))])
      members[*index].push_back(i);
  std::vector<Problem> problems =
      getSubproblems(instance.getOriginal(), members);
  std::vector<Component> components;
  for (size_t i = 0; i < groups.size(); ++i)
    if (!members[i].empty())
      components.push_back({std::move(problems[i]), std::move(groups[i])});
  return components;
}

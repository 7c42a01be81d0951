//===- Boundaries.cpp - What ends and starts between sections -------------===//

#include "Search/Boundaries.h"

using namespace smem::solver;

bool Boundaries::canHold(const Instance &instance) {
  constexpr unsigned kMaxOnOneSide = 30;
  unsigned last = instance.getNumSections();
  Order numStarting(last + 1);
  Order numEnding(last + 1);
  for (unsigned i = 0; i < instance.size(); ++i) {
    ++numStarting[instance.getHullSpan(i).begin];
    ++numEnding[instance.getHullSpan(i).end];
  }
  for (unsigned i = 0, numLive = 0; i < last; numLive -= numEnding[i++]) {
    numLive += numStarting[i];
    if (numLive > PQTrees::kMaxLeaves ||
        (i > 0 && std::max(numStarting[i], numEnding[i]) > kMaxOnOneSide))
      return false;
  }
  return true;
}

Boundaries::Boundaries(const Instance &instance)
    : instance(instance), starts(instance.getNumSections() + 1),
      ends(starts.size()), leaves(instance.size()) {
  for (unsigned i = 0; i < instance.size(); ++i) {
    starts[instance.getHullSpan(i).begin].buffers.push_back(i);
    ends[instance.getHullSpan(i).end].buffers.push_back(i);
  }
  Order unused(PQTrees::kMaxLeaves);
  std::iota(unused.rbegin(), unused.rend(), 0);
  for (unsigned boundary = 0; boundary < size(); ++boundary) {
    for (unsigned i : getStarting(boundary)) {
      leaves[i] = unused.back();
      unused.pop_back();
    }
    for (unsigned i : getEnding(boundary))
      unused.push_back(leaves[i]);
  }
}

void Boundaries::reverseTime() {
  isReversed = !isReversed;
  std::swap(starts, ends);
  std::reverse(starts.begin(), starts.end());
  std::reverse(ends.begin(), ends.end());
}

Order Boundaries::getStarting(unsigned boundary, Subset subset) const {
  Order buffers;
  for (; subset != 0; subset &= subset - 1)
    buffers.push_back(getStarting(boundary)[__builtin_ctz(subset)]);
  return buffers;
}

/// Meets in the middle, as Horowitz and Sahni do.
const std::vector<Boundaries::Subset> &
Boundaries::findStarting(unsigned boundary, int64_t size, size_t &steps) {
  constexpr size_t kMaxCached = size_t{1} << 18;
  constexpr size_t kMaxSubsets = 1024;
  if (numCached > kMaxCached) {
    numCached = 0;
    for (std::vector<Side> *sides : {&starts, &ends})
      for (Side &side : *sides)
        side = {std::move(side.buffers)};
  }
  Side &side = starts[boundary];
  auto [entry, isNew] = side.bySize.try_emplace(size);
  std::vector<Subset> &subsets = entry->second;
  if (!isNew)
    return subsets;

  auto &[lows, highs] = side.halves;
  if (lows.empty()) {
    lows = highs = {{0, 0}};
    for (unsigned i = 0; i < side.buffers.size(); ++i) {
      auto &half = side.halves[i % 2];
      size_t count = half.size();
      for (size_t k = 0; k < count; ++k)
        half.emplace_back(half[k].first + instance[side.buffers[i]].size,
                          half[k].second | Subset{1} << i);
    }
    std::sort(lows.begin(), lows.end());
    std::sort(highs.begin(), highs.end());
    numCached += lows.size();
    steps += 32 * lows.size();
  }
  size_t end = highs.size();
  for (auto [low, lowMembers] : lows) {
    if (low > size || subsets.size() >= kMaxSubsets)
      break;
    ++steps;
    for (; highs[end - 1].first > size - low; ++steps)
      --end;
    for (size_t k = end; k > 0 && highs[k - 1].first == size - low &&
                         subsets.size() < kMaxSubsets;
         --k)
      subsets.push_back(lowMembers | highs[k - 1].second);
  }
  numCached += 1 + subsets.size() / 8;
  steps += 32 + subsets.size();
  return subsets;
}

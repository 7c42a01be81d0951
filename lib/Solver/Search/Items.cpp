//===- Items.cpp - The buffers of a line, found by their spans ------------===//

#include "Search/Items.h"

#include "LowerBound.h"

#include <tuple>

using namespace smem::solver;

static std::vector<Item> makeItems(const Instance &instance, int64_t granule) {
  std::vector<Item> items;
  for (unsigned i = 0; i < instance.size(); ++i) {
    const Buffer &buffer = instance[i];
    int64_t alignment = buffer.alignment > granule ? buffer.alignment : 1;
    items.emplace_back(instance.getHullSpan(i), buffer.size,
                       buffer.pinnedOffset
                           ? OffsetSet::pinned(*buffer.pinnedOffset)
                           : OffsetSet::aligned(alignment),
                       i);
  }
  return items;
}

static unsigned countSections(const std::vector<Item> &items) {
  unsigned count = 0;
  for (const Item &item : items)
    count = std::max(count, item.span.end);
  return count;
}

Items::Items(const Instance &instance, int64_t granule)
    : Items(makeItems(instance, granule), granule, choosePitches(instance)) {}

Items::Items(std::vector<Item> unsorted, int64_t granule,
             std::vector<int64_t> pitches)
    : items(std::move(unsorted)), granule(granule), pitches(std::move(pitches)),
      firstFrom(countSections(items) + 1), endingAt(firstFrom.size()),
      loads(firstFrom.size()), endedBy(firstFrom.size(), size()),
      unplaced(1, size()), numUnplaced(size()) {
  auto getKey = [](const Item &item) {
    return std::tuple(item.span.begin, ~item.span.end, -item.size,
                      -item.allowed.getPeriod(), item.index);
  };
  std::sort(items.begin(), items.end(), [&](const Item &a, const Item &b) {
    return getKey(a) < getKey(b);
  });
  for (unsigned i = 0; i < size(); ++i) {
    allFree &= items[i].isFree();
    ++firstFrom[items[i].span.begin + 1];
    endingAt[items[i].span.end].push_back(i);
    unplaced.set(0, i);
    loads[items[i].span.begin] += items[i].size;
    loads[items[i].span.end] -= items[i].size;
  }
  loads.pop_back();
  std::partial_sum(loads.begin(), loads.end(), loads.begin());
  std::partial_sum(firstFrom.begin(), firstFrom.end(), firstFrom.begin());
  for (unsigned end = 1; end < endingAt.size(); ++end) {
    std::copy_n(endedBy[end - 1], endedBy.getNumWords(), endedBy[end]);
    for (unsigned item : endingAt[end])
      endedBy.set(end, item);
  }
}

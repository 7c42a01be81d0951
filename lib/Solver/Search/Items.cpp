//===- Items.cpp - The buffers of a line, found by their spans ------------===//

#include "Search/Items.h"

#include <tuple>

using namespace smem::solver;

Items::Items(const Instance &instance)
    : granule(instance.findGranule()), firstFrom(instance.getNumSections() + 1),
      endingAt(firstFrom.size()), endedBy(firstFrom.size(), instance.size()),
      unplaced(1, instance.size()), numUnplaced(instance.size()) {
  for (unsigned i = 0; i < instance.size(); ++i) {
    const Buffer &buffer = instance[i];
    items.push_back({instance.getHullSpan(i), buffer.size,
                     buffer.alignment > granule ? buffer.alignment : 1,
                     buffer.pinnedOffset.value_or(-1), i});
  }
  std::sort(items.begin(), items.end(), [](const Item &a, const Item &b) {
    return std::tie(a.span.begin, b.span.end, b.size, b.alignment, a.buffer) <
           std::tie(b.span.begin, a.span.end, a.size, a.alignment, b.buffer);
  });
  for (unsigned i = 0; i < size(); ++i) {
    allFree &= items[i].isFree();
    ++firstFrom[items[i].span.begin + 1];
    endingAt[items[i].span.end].push_back(i);
    unplaced.set(0, i);
  }
  std::partial_sum(firstFrom.begin(), firstFrom.end(), firstFrom.begin());
  for (unsigned end = 1; end < endingAt.size(); ++end) {
    std::copy_n(endedBy[end - 1], endedBy.getNumWords(), endedBy[end]);
    for (unsigned item : endingAt[end])
      endedBy.set(end, item);
  }
}

//===- StartOffsets.cpp - Gergov's first guess at a placement -------------===//
//
// The skyline is a set of ledges, each a span of time at a height. The lowest
// ledge takes the first buffer that meets it and no other ledge, or is dropped
// if there is none. A ledge that takes a buffer gives way to up to three:
//
//                 ---------              on top
//                 | buffer|
//         -----------------              before
//                 ------------------     after
//
//===----------------------------------------------------------------------===//

#include "Greedy/StartOffsets.h"

#include "Greedy/SpanTree.h"

#include <algorithm>
#include <iterator>
#include <map>

using namespace smem::solver;

static constexpr Span kAllTime = {0, ~0U};

namespace {
class Ledges {
public:
  explicit Ledges(Budget &budget) : budget(budget) { add(0, kAllTime); }

  void add(int64_t height, Span span) {
    ledges.emplace(height, span);
    cover(span, 1);
  }

  /// Of ledges at one height, the oldest goes first.
  std::pair<int64_t, Span> takeLowest() {
    std::pair<int64_t, Span> lowest = *ledges.begin();
    ledges.erase(ledges.begin());
    cover(lowest.second, -1);
    return lowest;
  }

  /// Visits each longest stretch without a ledge that meets `span`.
  template <typename Fn>
  void forEachGap(Span span, Fn visit) const {
    for (auto step = std::prev(depths.upper_bound(span.begin));
         step->first < span.end; ++step)
      if (step->second == 0)
        visit(Span{step->first, std::next(step)->first});
  }

private:
  using Depths = std::map<unsigned, int>;

  Depths::iterator split(unsigned time) {
    auto step = std::prev(depths.upper_bound(time));
    return depths.try_emplace(step, time, step->second);
  }

  void cover(Span span, int change) {
    auto first = split(span.begin);
    auto last = split(span.end);
    for (auto step = first; step != last; ++step) {
      step->second += change;
      budget.spend(1);
    }
    for (auto step : {first, last})
      if (step != depths.begin() && std::prev(step)->second == step->second)
        depths.erase(step);
  }

  std::multimap<int64_t, Span> ledges;
  /// How many ledges there are from each time to the next. Neighbours differ,
  /// and the last entry only marks the end.
  Depths depths = {{kAllTime.begin, 0}, {kAllTime.end, -1}};
  Budget &budget;
};
} // namespace

/// The hulls, with each time replaced by its rank. Sections would not do, since
/// the ledges tell apart times that no two lifetimes do.
static std::vector<SpanTree::Entry> rankHulls(const Instance &instance,
                                              const Order &order) {
  std::vector<Span> hulls(instance.size());
  unsigned rank = 0;
  std::optional<int64_t> previous;
  for (const Event &event : instance.getEvents()) {
    rank += std::exchange(previous, event.time) != event.time;
    if (!event.isStart)
      hulls[event.buffer].end = rank;
    else if (event.interval == 0)
      hulls[event.buffer].begin = rank;
  }
  std::vector<SpanTree::Entry> entries;
  for (unsigned i = 0; i < order.size(); ++i)
    if (hulls[order[i]].size() > 0)
      entries.push_back({hulls[order[i]], i});
  return entries;
}

Offsets smem::solver::computeStartOffsets(const Instance &instance,
                                          const Order &order, Budget &budget) {
  SpanTree waiting(rankHulls(instance, order));
  std::vector<double> priorities;
  for (SpanTree::Entry entry : waiting.getEntries())
    priorities.push_back(static_cast<double>(order.size() - entry.buffer));
  size_t numWaiting = priorities.size();
  waiting.reset(std::move(priorities));

  Offsets offsets = instance.getInitialOffsets();
  Ledges skyline(budget);
  // Every waiting buffer meets some ledge, so the ledges outlast them.
  while (numWaiting > 0 && !budget.isSpent()) {
    auto [height, ledge] = skyline.takeLowest();
    std::optional<unsigned> found;
    size_t numVisits = waiting.getNumVisits();
    skyline.forEachGap(ledge, [&, ledge = ledge](Span gap) {
      found = waiting.findBest(gap, ledge, found);
    });
    budget.spend(waiting.getNumVisits() - numVisits);
    if (!found)
      continue;
    waiting.remove(*found);
    --numWaiting;

    auto [hull, rank] = waiting.getEntries()[*found];
    const Buffer &buffer = instance[order[rank]];
    int64_t offset = alignUp(height, buffer.alignment);
    offsets[order[rank]] = offset;
    skyline.add(offset + buffer.size, {std::max(ledge.begin, hull.begin),
                                       std::min(ledge.end, hull.end)});
    if (ledge.begin < hull.begin)
      skyline.add(height, {ledge.begin, hull.end});
    if (hull.end < ledge.end)
      skyline.add(height, {hull.begin, ledge.end});
  }
  return offsets;
}

//===- Fit.cpp - Place buffers greedily in a given order ------------------===//

#include "Greedy/Fit.h"

#include "Greedy/Placers.h"

#include <algorithm>
#include <queue>

using namespace smem::solver;

template <typename Placer>
static int64_t findBestFit(Placer &placer) {
  Hole best = placer.findHole(0);
  for (Hole hole = best; hole.last != kInfinity && best.first != best.last;) {
    hole = placer.findHole(hole.last + 1);
    if (hole.last != kInfinity &&
        hole.last - hole.first < best.last - best.first)
      best = hole;
  }
  return best.first;
}

/// What `checkProblem` leaves of 64 bits, which a hint must stay within.
static int64_t getMaxHint(const Instance &instance) {
  int64_t room = kInfinity - 1 - instance.getPeak(instance.getInitialOffsets());
  for (unsigned i : instance.getMovable())
    room -= instance[i].size + (instance[i].alignment - 1);
  return room;
}

/// Places the buffers of `order` from `next` on above all others.
static void stackOnTop(const Instance &instance, const Order &order,
                       size_t next, Offsets &offsets) {
  int64_t top = 0;
  for (unsigned i : instance.getPinned())
    top = std::max(top, offsets[i] + instance[i].size);
  for (size_t i = 0; i < order.size(); ++i) {
    if (i >= next)
      offsets[order[i]] = alignUp(top, instance[order[i]].alignment);
    top = std::max(top, offsets[order[i]] + instance[order[i]].size);
  }
}

template <typename Placer>
static Offsets place(const Instance &instance, const Order &order, Fit fit,
                     Incumbent *caller, size_t *steps) {
  constexpr size_t kBuffersPerPoll = 2048;
  Placer placer(instance);
  Offsets offsets = instance.getInitialOffsets();
  for (unsigned buffer : instance.getPinned())
    placer.place(buffer, offsets[buffer]);
  int64_t maxHint = fit == Fit::Hinted ? getMaxHint(instance) : -1;
  auto findOffset = [&](unsigned buffer) {
    if (int64_t hint = instance[buffer].hint.value_or(-1);
        hint >= 0 && hint <= maxHint) {
      placer.start(buffer);
      if (placer.findHole(hint).first == hint)
        return hint;
    }
    placer.start(buffer);
    return fit == Fit::Best ? findBestFit(placer) : placer.findHole(0).first;
  };

  for (size_t next = 0; next < order.size(); ++next) {
    if ((next + 1) % kBuffersPerPoll == 0 && caller && caller->isStopped()) {
      stackOnTop(instance, order, next, offsets);
      break;
    }
    offsets[order[next]] = findOffset(order[next]);
    placer.place(order[next], offsets[order[next]]);
  }
  if (steps)
    *steps += placer.getSteps();
  return offsets;
}

static bool usesGraph(const Instance &instance) {
  return instance.getGraph() && !instance.hasShapes();
}

Offsets smem::solver::placeInOrder(const Instance &instance, const Order &order,
                                   Fit fit, Incumbent *caller, size_t *steps) {
  return usesGraph(instance)
             ? place<GraphPlacer>(instance, order, fit, caller, steps)
             : place<TimelinePlacer>(instance, order, fit, caller, steps);
}

Offsets smem::solver::placeLowestFirst(const Instance &instance,
                                       const Order &order) {
  constexpr size_t kDelaysPerBuffer = 48;
  TimelinePlacer placer(instance);
  Offsets offsets = instance.getInitialOffsets();
  for (unsigned buffer : instance.getPinned())
    placer.place(buffer, offsets[buffer]);

  // Each buffer's rank, under an offset below which it has no hole.
  using Entry = std::pair<int64_t, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
  for (size_t rank = 0; rank < order.size(); ++rank)
    waiting.emplace(0, rank);
  for (size_t delaysLeft = kDelaysPerBuffer * order.size(); !waiting.empty();) {
    auto [floor, rank] = waiting.top();
    waiting.pop();
    placer.start(order[rank]);
    int64_t offset = offsets[order[rank]] = placer.findHole(floor).first;
    if (offset == floor || delaysLeft == 0) {
      placer.place(order[rank], offset);
    } else {
      waiting.emplace(offset, rank);
      --delaysLeft;
    }
  }
  return offsets;
}

size_t smem::solver::getPlacingCost(const Instance &instance) {
  size_t size = instance.size();
  if (usesGraph(instance))
    return instance.getMovable().size() * (size / 4 + 16) + 16 * size;
  return 256 * (size + instance.getEvents().size()) +
         8 * instance.getProblem().conflicts.size();
}

Order smem::solver::orderBySize(const Instance &instance) {
  return instance.getMovableBy([&](unsigned i) { return -instance[i].size; });
}

Stack::Stack(const Instance &instance) {
  Offsets offsets = instance.getInitialOffsets();
  Order order = instance.getPinned();
  sortByKey(order, [&](unsigned i) { return -offsets[i]; });
  for (unsigned i : order)
    pins.push_back({offsets[i], offsets[i] + instance[i].size});
}

int64_t Stack::push(int64_t size, int64_t alignment) {
  for (; !pins.empty() && pins.back().begin < alignUp(top, alignment) + size;
       pins.pop_back())
    top = std::max(top, pins.back().end);
  int64_t offset = alignUp(top, alignment);
  top = offset + size;
  return offset;
}

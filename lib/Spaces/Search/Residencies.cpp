//===- Residencies.cpp - Place one buffer ---------------------------------===//
//
// Along a live range, a residency extends from one use point to the next as
// long as there is room. Where it ends, the contents are evicted if they have
// changed and are still needed, and the next residency prefetches them.
//
//===----------------------------------------------------------------------===//

#include "Search/Search.h"

#include "smem/Dialect/Assert.h"
#include "smem/Dialect/SmemDialect.h"

using namespace smem;
using namespace smem::spaces;

/// Bounds the cost of following one copy.
static constexpr unsigned kMaxCopySteps = 64;
static constexpr Time kNever = std::numeric_limits<Time>::infinity();

/// How many steps a copy can span from `near` towards `far`.
static unsigned getMaxSteps(unsigned near, unsigned far) {
  return std::min(llvm::AbsoluteDifference(near, far), kMaxCopySteps);
}

static unsigned moveTowards(unsigned near, unsigned far, unsigned steps) {
  return far > near ? near + steps : near - steps;
}

SmallVector<unsigned, 4> spaces::getCopyEnds(const Plan &plan, unsigned block,
                                             int64_t size, unsigned near,
                                             unsigned far, Random *random) {
  const Options &options = plan.options;
  ArrayRef<Time> elapsed = plan.program.blocks[block].elapsed;
  Time copy = options.machine.getCopyTime(size);
  unsigned reach = getMaxSteps(near, far);
  auto getEnd = [&](unsigned steps) { return moveTowards(near, far, steps); };
  // The fewest steps that overlap as much, or one more than there are.
  auto countSteps = [&](double overlap) {
    return *llvm::partition_point(llvm::seq(reach + 1), [&](unsigned steps) {
      return std::abs(elapsed[getEnd(steps)] - elapsed[near]) < overlap * copy;
    });
  };
  unsigned least = countSteps(options.leastOverlap);
  if (least > reach)
    return {};
  unsigned greatest = std::min(countSteps(options.greatestOverlap), reach);
  if (random && random->oneIn(2))
    return {getEnd(least + random->below(greatest - least + 1))};
  unsigned preferred = std::min(countSteps(options.preferredOverlap), greatest);
  SmallVector<unsigned, 4> ends;
  for (unsigned steps : {preferred, greatest, (least + preferred) / 2, least})
    if (!llvm::is_contained(ends, getEnd(steps)))
      ends.push_back(getEnd(steps));
  return ends;
}

namespace {

/// The times of the residencies in earlier layers: disjoint intervals, as a map
/// from end to start.
using Taken = std::map<Moment, Moment>;

class RangePlacer {
public:
  RangePlacer(Plan &plan, unsigned index, unsigned number,
              const Choices &choices, const Taken &taken)
      : plan(plan), program(plan.program), index(index), number(number),
        buffer(program.buffers[index]), range(buffer.ranges[number]),
        block(program.blocks[range.block]), points(range.points),
        choices(choices), taken(taken),
        bytes(getLoad(program, range.size, buffer.alignment)) {}

  void run() {
    for (unsigned first = 0; first < points.size();) {
      if (!canBeFast(first) || choices.byChance(12)) {
        ++first;
        continue;
      }
      unsigned last = first;
      bool isWritten = points[first].writes;
      while (last + 1 < points.size() && canBeFast(last + 1) &&
             points[last].canHoldUntil(points[last + 1], isWritten) &&
             extends(last) && !choices.byChance(12))
        isWritten |= points[++last].writes;
      // Without its last use, a residency may need no eviction.
      if (!tryResidency(first, last) && last > first &&
          tryResidency(first, last - 1))
        --last;
      first = last + 1;
    }
  }

private:
  const OpStep &getStep(unsigned position) const {
    return program.getStep(range.block, position);
  }

  bool isTaken(Interval time) const {
    auto other = taken.upper_bound(time.lower);
    return other != taken.end() && other->second < time.upper;
  }
  bool isFree(Interval time, int64_t needed) const {
    return !isTaken(time) && plan.hasRoom(time, needed);
  }

  bool canBeFast(unsigned point) {
    if (!points[point].canBeFast)
      return false;
    return isFree(getStep(points[point].position).getSpan(), bytes) ||
           plan.refuse(Reason::NoRoom);
  }

  /// Whether a residency extends from `point` to the next one.
  bool extends(unsigned point) const {
    unsigned after = points[point].position + 1;
    unsigned next = points[point + 1].position;
    return block.elapsed[next] - block.elapsed[after] <=
               choices.maxIdle * plan.options.machine.getCopyTime(range.size) &&
           (points[point].isNeededAfter || after == next) &&
           isFree({getStep(after - 1).getSpan().upper,
                   getStep(next).getSpan().lower},
                  bytes);
  }

  /// The farthest position from `near` towards `far` up to which `needed` bytes
  /// are free.
  unsigned getReach(unsigned near, unsigned far, int64_t needed) const {
    auto fits = [&](unsigned steps) {
      auto [low, high] = std::minmax({near, moveTowards(near, far, steps)});
      return isFree({getStep(low).getEntry() + 1, getStep(high).getEntry() + 1},
                    needed);
    };
    auto counts = llvm::seq(1U, getMaxSteps(near, far) + 1);
    return moveTowards(near, far, *llvm::partition_point(counts, fits) - 1);
  }

  Time evaluate(const Residency &residency) {
    auto collides = [&](Claim claim) { return isTaken(claim.time); };
    SmallVector<Claim, 2> claims = getClaims(program, buffer, residency);
    if (residency.wraps)
      claims = {{{claims.front().time.lower, claims.back().time.upper}, bytes}};
    if (llvm::any_of(claims, collides) || !plan.push(index, residency))
      return kNever;
    Time cost = plan.getCost();
    plan.pop(index);
    return cost;
  }

  struct Best {
    Residency residency;
    Time cost = kNever;
  };
  void consider(Best &best, const Residency &residency) {
    if (Time cost = evaluate(residency); cost < best.cost)
      best = {residency, cost};
  }

  /// Each slice starts as early as its own bytes are free.
  void considerSlices(Best &best, Residency residency, unsigned earliest) {
    auto type = mlir::cast<mlir::MemRefType>(range.home.getType());
    unsigned wait = points[residency.first].position;
    if (program.hasThreads || type.getRank() == 0 ||
        !JoinOp::isJoinable(type.getElementType()))
      return;
    for (int64_t count = 2; count <= plan.options.maxSlices; count *= 2) {
      if (type.getDimSize(0) % count != 0 ||
          range.size / count % buffer.alignment != 0)
        return;
      residency.prefetches.clear();
      for (int64_t slice = 1; slice <= count; ++slice)
        residency.prefetches.push_back(
            getReach(wait, earliest, range.size / count * slice));
      if (residency.prefetches.front() != residency.prefetches.back() &&
          !getCopyEnds(plan, range.block, range.size / count, wait,
                       residency.prefetches.back())
               .empty())
        consider(best, residency);
    }
  }

  void considerWraps(Best &best, Residency residency) {
    residency.wraps = true;
    unsigned earliest = points[residency.last].position + 1;
    unsigned latest = block.getLastPosition();
    if (earliest > latest || points[residency.first].position > kMaxCopySteps)
      return;
    for (unsigned start : {getReach(latest, earliest, bytes), latest}) {
      residency.prefetches = {start};
      consider(best, residency);
    }
  }

  Best choosePrefetch(Residency residency) {
    const UsePoint &point = points[residency.first];
    unsigned earliest = std::max(point.earliest, freeFrom);
    Best best{residency};
    if (earliest > point.position)
      return best;
    unsigned reach = getReach(point.position, earliest, bytes);
    for (unsigned start : getCopyEnds(plan, range.block, range.size,
                                      point.position, reach, choices.random)) {
      residency.prefetches = {start};
      consider(best, residency);
    }
    auto wanted =
        getCopyEnds(plan, range.block, range.size, point.position, earliest);
    if (!wanted.empty() && *llvm::min_element(wanted) < reach)
      considerSlices(best, residency, *llvm::min_element(wanted));
    if (range.wraps && plan.options.optimizesLoops)
      considerWraps(best, residency);
    return best;
  }

  /// It can start after the last write, while later uses read.
  Best chooseEviction(Residency residency, unsigned written) {
    unsigned after = points[residency.last].position + 1;
    unsigned latest = residency.last + 1 < points.size()
                          ? points[residency.last + 1].position
                          : block.getLastPosition();
    latest = std::min(latest, points[residency.last].nextOverlap);
    unsigned reach = getReach(after, latest, bytes);
    unsigned start =
        std::max(written + 1, after - std::min(after, kMaxCopySteps / 2));
    if (choices.byChance(3))
      start += choices.random->below(reach - start + 1);
    Best best{residency};
    for (unsigned wait : getCopyEnds(plan, range.block, range.size, start,
                                     reach, choices.random)) {
      residency.eviction = {start, std::max(wait, after)};
      consider(best, residency);
    }
    return best;
  }

  bool usesEnough(const Residency &residency, bool prefetches, bool evicts) {
    double used = 0;
    for (const UsePoint &point :
         points.slice(residency.first, residency.last - residency.first + 1))
      used += point.bytes;
    if (used >= plan.options.leastUse * static_cast<double>(range.size) *
                    (prefetches + evicts))
      return true;
    return plan.refuse(Reason::LittleUse);
  }

  bool tryResidency(unsigned first, unsigned last) {
    std::optional<unsigned> written;
    for (const UsePoint &point : points.slice(first, last - first + 1))
      written = point.writes ? point.position : written;
    bool evicts = written && points[last].isNeededAfter;
    // Threads must not copy bytes that were never written.
    bool prefetches =
        points[first].needsContents || (evicts && !points[first].fills);
    Best best{{number, first, last}};
    if (!usesEnough(best.residency, prefetches, evicts))
      return false;
    Time before = plan.getCost();
    best = prefetches ? choosePrefetch(best.residency)
                      : Best{best.residency, evaluate(best.residency)};
    if (evicts && best.cost != kNever)
      best = chooseEviction(best.residency, *written);
    if (best.cost == kNever)
      return false;
    if (best.cost >= before && !choices.acceptsNoGain)
      return plan.refuse(Reason::NoGain);
    bool fits = plan.push(index, best.residency);
    SMEM_ASSERT(fits, "a residency that was evaluated still fits");
    freeFrom = best.residency.eviction ? best.residency.eviction->wait
                                       : points[last].position + 1;
    return true;
  }

  Plan &plan;
  const Program &program;
  unsigned index, number;
  const spaces::Buffer &buffer;
  const LiveRange &range;
  const BlockInfo &block;
  ArrayRef<UsePoint> points;
  const Choices &choices;
  const Taken &taken;
  int64_t bytes;
  /// Where the previous residency has ended.
  unsigned freeFrom = 0;
};

} // namespace

static void take(Taken &taken, Interval time) {
  auto other = taken.upper_bound(time.lower);
  while (other != taken.end() && other->second < time.upper) {
    time = {std::min(time.lower, other->second),
            std::max(time.upper, other->first)};
    other = taken.erase(other);
  }
  taken[time.upper] = time.lower;
}

static void placeRanges(Plan &plan, unsigned index, unsigned firstRank,
                        const Choices &choices) {
  const spaces::Buffer &buffer = plan.program.buffers[index];
  Taken taken;
  size_t done = 0;
  for (auto [number, range] : llvm::enumerate(buffer.ranges)) {
    if (range.rank < firstRank)
      continue;
    if (number != 0 && range.layer != buffer.ranges[number - 1].layer) {
      for (ArrayRef<Residency> residencies = plan[index].residencies;
           done < residencies.size(); ++done) {
        SmallVector<Claim, 2> claims =
            getClaims(plan.program, buffer, residencies[done]);
        take(taken, {claims.front().time.lower, claims.back().time.upper});
      }
    }
    RangePlacer(plan, index, number, choices, taken).run();
  }
}

static bool keep(Plan &plan, unsigned index) {
  const spaces::Buffer &buffer = plan.program.buffers[index];
  if (!plan.options.keepsWeights || buffer.ranges.empty() ||
      !buffer.ranges[0].isConstant)
    return false;
  ArrayRef<UsePoint> points = buffer.ranges[0].points;
  Residency residency{0, 0, static_cast<unsigned>(points.size() - 1)};
  residency.isKept = true;
  return llvm::all_of(points,
                      [](const UsePoint &point) { return point.canBeFast; }) &&
         plan.push(index, residency);
}

/// Whether the buffer is never idle for longer than `maxIdle` allows.
static bool holdsThroughout(const Plan &plan, const spaces::Buffer &buffer,
                            double maxIdle) {
  if (buffer.ranges.empty())
    return true;
  const LiveRange &range = buffer.ranges.front();
  ArrayRef<Time> elapsed = plan.program.blocks[range.block].elapsed;
  for (auto [point, next] :
       llvm::zip(range.points, llvm::drop_begin(range.points)))
    if (point.isNeededAfter &&
        elapsed[next.position] - elapsed[point.position + 1] >
            maxIdle * plan.options.machine.getCopyTime(range.size))
      return false;
  return true;
}

void spaces::place(Plan &plan, unsigned bufferIndex, const Choices &choices) {
  const spaces::Buffer &buffer = plan.program.buffers[bufferIndex];
  Time slow = plan.getCost();
  Time bestCost = choices.acceptsNoGain ? kNever : slow;
  Assignment best;
  // Each try is rolled back whole.
  auto compare = [&] {
    Time cost = plan.getCost();
    Assignment tried = plan.clear(bufferIndex);
    if (cost < bestCost && !tried.isSlow()) {
      bestCost = cost;
      best = std::move(tried);
    }
  };
  auto skips = [&] { return choices.byChance(6); };
  plan.refusal = Reason::NoGain;
  if (buffer.canBeWhole && holdsThroughout(plan, buffer, choices.maxIdle) &&
      !skips() && plan.set(bufferIndex, {/*isWhole=*/true})) {
    if (plan.getCost() < bestCost)
      return;
    plan.clear(bufferIndex);
  }
  if (!skips() && keep(plan, bufferIndex))
    compare();
  constexpr unsigned kMaxRanks = 4;
  unsigned tries = 0;
  for (auto [number, range] : llvm::enumerate(buffer.ranges)) {
    if ((number != 0 && range.rank == buffer.ranges[number - 1].rank) ||
        (range.rank != buffer.ranges.back().rank &&
         (++tries >= kMaxRanks || skips())))
      continue;
    placeRanges(plan, bufferIndex, range.rank, choices);
    compare();
  }
  Reason refusal = plan.refusal;
  plan.set(bufferIndex, best);
  plan.refusal = refusal;
}

void spaces::pin(Plan &plan, unsigned bufferIndex) {
  const spaces::Buffer &buffer = plan.program.buffers[bufferIndex];
  Time slow = plan.getCost();
  if (buffer.canBeWhole) {
    plan.set(bufferIndex, {/*isWhole=*/true});
  } else if (buffer.isExternal && !buffer.ranges.empty() &&
             buffer.ranges[0].rank == 0) {
    ArrayRef<UsePoint> points = buffer.ranges[0].points;
    Residency residency{0, 0, static_cast<unsigned>(points.size() - 1)};
    if (points.front().needsContents)
      residency.prefetches = {points.front().position};
    if (llvm::any_of(points,
                     [](const UsePoint &point) { return point.writes; }))
      residency.eviction = {points.back().position + 1,
                            points.back().position + 1};
    if (llvm::all_of(points,
                     [](const UsePoint &point) { return point.canBeFast; }))
      plan.push(bufferIndex, residency);
  }
  if (plan.getCost() >= slow)
    plan.clear(bufferIndex);
}

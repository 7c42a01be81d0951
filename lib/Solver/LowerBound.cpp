//===- LowerBound.cpp - Bounds that need no search ------------------------===//

#include "LowerBound.h"

#include <algorithm>
#include <map>

using namespace smem::solver;

PaddedLoad PaddedLoad::get(const Buffer &buffer, int64_t pitch) {
  if (buffer.alignment % pitch != 0)
    return {buffer.size - buffer.size % pitch, -1};
  int64_t padded = alignUp(buffer.size, pitch);
  return {padded, padded - buffer.size};
}

std::vector<int64_t> smem::solver::choosePitches(const Instance &instance) {
  constexpr size_t kMaxPitches = 6;
  // An alignment is of use only if it pads some buffer.
  std::map<int64_t, int64_t> paddingByAlignment;
  for (const Buffer &buffer : instance.getProblem().buffers)
    if (int64_t padding = alignUp(buffer.size, buffer.alignment) - buffer.size)
      paddingByAlignment[buffer.alignment] += padding;

  std::vector<int64_t> pitches = {1};
  while (pitches.size() < kMaxPitches && !paddingByAlignment.empty()) {
    auto most = std::max_element(
        paddingByAlignment.begin(), paddingByAlignment.end(),
        [](const auto &a, const auto &b) { return a.second < b.second; });
    pitches.push_back(most->first);
    paddingByAlignment.erase(most);
  }
  return pitches;
}

namespace {
/// Keeps the best bound of the cliques that it is shown.
class BoundCollector {
public:
  explicit BoundCollector(const Instance &instance)
      : instance(instance), pitches(choosePitches(instance)) {
    best.bytes = instance.getPeak(instance.getInitialOffsets());
  }

  void add(const Clique &clique) {
    for (int64_t pitch : pitches) {
      PaddedLoad load;
      for (unsigned buffer : clique)
        load.add(PaddedLoad::get(instance[buffer], pitch));
      best.bytes = std::max(best.bytes, load.getTop(0, pitch));
      if (pitch == 1 && load.cellBytes > heaviestWeight) {
        heaviestWeight = load.cellBytes;
        best.heaviestClique = clique;
      }
    }
  }

  const std::vector<int64_t> &getPitches() const { return pitches; }
  const Clique &getHeaviestClique() const { return best.heaviestClique; }
  int64_t getHeaviestWeight() const { return heaviestWeight; }

  LowerBound take() {
    std::sort(best.heaviestClique.begin(), best.heaviestClique.end());
    return std::move(best);
  }

private:
  const Instance &instance;
  std::vector<int64_t> pitches;
  LowerBound best;
  int64_t heaviestWeight = 0;
};
} // namespace

/// The first interval of a lifetime that ends after `time`.
static auto findIntervalAfter(const Buffer &buffer, int64_t time) {
  return std::partition_point(
      buffer.lifetime.begin(), buffer.lifetime.end(),
      [&](Interval interval) { return interval.upper <= time; });
}

static bool isLiveDuring(const Buffer &buffer, Interval span) {
  auto interval = findIntervalAfter(buffer, span.lower);
  return interval != buffer.lifetime.end() && interval->lower < span.upper;
}

/// The buffers that are live when the most cells of this pitch are taken.
static Clique findBusiestMoment(const Instance &instance, int64_t pitch) {
  int64_t load = 0;
  int64_t highestLoad = 0;
  int64_t moment = 0;
  for (const Event &event : instance.getEvents()) {
    int64_t bytes = PaddedLoad::get(instance[event.buffer], pitch).cellBytes;
    load += event.isStart ? bytes : -bytes;
    if (load > highestLoad) {
      highestLoad = load;
      moment = event.time;
    }
  }
  Clique live;
  live.reserve(instance.size());
  for (unsigned i = 0; i < instance.size(); ++i)
    if (instance[i].size > 0 && isLiveDuring(instance[i], {moment, moment + 1}))
      live.push_back(i);
  return live;
}

namespace {
/// Grows cliques of a large instance greedily.
class CliqueGrower {
public:
  CliqueGrower(const Instance &instance, Budget &budget)
      : instance(instance), budget(budget), listedBy(instance.size(), ~0U) {}

  /// Extends a clique by those candidates that can join it, largest first.
  Clique grow(Clique clique, std::vector<unsigned> candidates) {
    for (unsigned member : clique)
      keepNeighbors(member, candidates);
    budget.spend(16 * candidates.size());
    sortByKey(candidates, [&](unsigned i) { return instance[i].size; });
    while (!candidates.empty()) {
      clique.push_back(candidates.back());
      keepNeighbors(clique.back(), candidates);
    }
    return clique;
  }

private:
  /// Keeps the candidates that conflict with `member`; none without a budget.
  void keepNeighbors(unsigned member, std::vector<unsigned> &candidates) {
    if (budget.isSpent())
      candidates.clear();
    if (candidates.empty())
      return;
    const std::vector<unsigned> &listed = instance.getListedConflicts(member);
    budget.spend(listed.size() + candidates.size());
    for (unsigned other : listed)
      listedBy[other] = member;
    auto isStranger = [&](unsigned other) {
      return other == member ||
             (listedBy[other] != member && !lifetimesMeet(member, other));
    };
    candidates.erase(
        std::remove_if(candidates.begin(), candidates.end(), isStranger),
        candidates.end());
  }

  bool lifetimesMeet(unsigned a, unsigned b) {
    const std::vector<Interval> &lifetime = instance[a].lifetime;
    budget.spend(2 * lifetime.size());
    return std::any_of(lifetime.begin(), lifetime.end(), [&](Interval span) {
      return isLiveDuring(instance[b], span);
    });
  }

  const Instance &instance;
  Budget &budget;
  /// The last member that listed each buffer as a conflict.
  std::vector<unsigned> listedBy;
};
} // namespace

/// Extends the heaviest clique, then grows one from each buffer that has
/// explicit conflicts heavy enough to beat it.
static void addGreedyCliques(const Instance &instance, BoundCollector &bounds) {
  std::vector<unsigned> buffers = instance.getMovable();
  buffers.insert(buffers.end(), instance.getPinned().begin(),
                 instance.getPinned().end());
  Budget budget(static_cast<int64_t>(
      256 * buffers.size() + 16 * instance.getProblem().conflicts.size()));
  CliqueGrower grower(instance, budget);
  bounds.add(grower.grow(bounds.getHeaviestClique(), buffers));

  std::vector<int64_t> reach(instance.size());
  for (unsigned buffer : buffers) {
    reach[buffer] = instance[buffer].size;
    for (unsigned other : instance.getListedConflicts(buffer))
      reach[buffer] += instance[other].size;
  }
  sortByKey(buffers, [&](unsigned i) { return -reach[i]; });
  for (unsigned seed : buffers) {
    if (budget.isSpent() || reach[seed] <= bounds.getHeaviestWeight())
      break;
    bounds.add(grower.grow({seed}, instance.getListedConflicts(seed)));
  }
}

static void addMaximalCliques(const Instance &instance,
                              BoundCollector &bounds) {
  constexpr int64_t kStepsPerBuffer = 16384;
  Budget budget(kStepsPerBuffer * instance.size());
  forEachMaximalClique(
      instance, bounds.getHeaviestWeight(), budget, [&](const Clique &clique) {
        budget.spend(clique.size() * bounds.getPitches().size());
        bounds.add(clique);
        return bounds.getHeaviestWeight();
      });
}

static LowerBound boundByCliques(const Instance &instance) {
  BoundCollector bounds(instance);
  for (int64_t pitch : bounds.getPitches())
    bounds.add(findBusiestMoment(instance, pitch));
  // On a line, every clique is live at some one moment, or is a single buffer
  // that is never live.
  if (instance.isLine()) {
    for (unsigned i = 0; i < instance.size(); ++i)
      if (instance[i].size > bounds.getHeaviestWeight())
        bounds.add({i});
    return bounds.take();
  }
  if (instance.getGraph())
    addMaximalCliques(instance, bounds);
  else
    addGreedyCliques(instance, bounds);
  return bounds.take();
}

LowerBound smem::solver::computeLowerBound(const Instance &instance) {
  if (!instance.hasShapes())
    return boundByCliques(instance);
  // An envelope asks more than its problem, so this bounds one that asks less.
  Problem relaxed = instance.getOriginal();
  relaxed.sameOffset.clear();
  for (Buffer &buffer : relaxed.buffers)
    buffer.windows.clear();
  LowerBound bound = boundByCliques(Instance(relaxed));
  bound.bytes =
      std::max(bound.bytes, instance.getPeak(instance.getInitialOffsets()));
  for (int64_t load : instance.getLoads())
    bound.bytes = std::max(bound.bytes, load);
  return bound;
}

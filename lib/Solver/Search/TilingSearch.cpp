//===- TilingSearch.cpp - Fill an arena that has no byte to spare ---------===//
//
// Without waste, the buffers that end at some time lie in runs of neighbours,
// and each run hands its bytes over to buffers that start then:
//
//     AAAA|DDDDDDD     A and B hand over to D, and C to E and F.
//     BBBB|DDDDDDD
//     ............
//     CCCC|EEEE
//     CCCC|FFFFFF
//
// The search sweeps through time and chooses only these handovers, of which
// equal sums leave few. It never chooses an order of buffers: a PQ-tree holds
// all that are still possible, as in the test of a graph for planarity.
//
// A wrong handover shows about one lifetime later, so this is a beam search,
// which goes on from the likeliest states. A state is likelier if buffers that
// will end together can be neighbours. Each sweep is wider than the last.
//
//===----------------------------------------------------------------------===//

#include "Search/TilingSearch.h"

#include <cmath>

using namespace smem::solver;

/// A layer has this many candidates for each state, since some will be equal.
static constexpr size_t kSpare = 4;

bool TilingSearch::suits(const Instance &instance) {
  if (!instance.isLine() || !instance.getPinned().empty())
    return false;
  std::vector<int64_t> loads = instance.getLoads();
  int64_t granule = instance.findGranule();
  for (unsigned i = 0; i < instance.size(); ++i)
    if (granule % instance[i].alignment != 0)
      return false;
  return loads.size() > 1 &&
         std::equal(loads.begin() + 1, loads.end(), loads.begin()) &&
         Boundaries::canHold(instance);
}

TilingSearch::TilingSearch(const Instance &instance, Random &random,
                           bool startsBackward)
    : instance(instance), random(random), boundaries(instance),
      load(instance.getLoads().front()), granule(instance.findGranule()) {
  // Each sweep begins by turning round.
  if (!startsBackward)
    boundaries.reverseTime();
}

PQTrees::Node TilingSearch::makeTree(unsigned at, Boundaries::Subset starting) {
  std::vector<PQTrees::Node> leaves;
  for (unsigned buffer : at == 0 ? boundaries.getStarting(0)
                                 : boundaries.getStarting(at, starting))
    leaves.push_back(PQTrees::makeLeaf(
        boundaries.getLeaf(buffer),
        mixBits(mixBits(instance[buffer].size) + boundaries.getEnd(buffer)),
        boundaries.getEnd(buffer)));
  return trees.makeFree(leaves);
}

void TilingSearch::startSweep() {
  constexpr size_t kMaxHandovers = size_t{1} << 21;
  constexpr size_t kMaxNodes = size_t{1} << 19;
  if (mostNodes <= kMaxNodes)
    width = std::min(2 * width + 1, kMaxHandovers / instance.size());
  hasDropped = false;
  affinity = static_cast<double>(2 + random.below(7));
  boundaries.reverseTime();
  history = {{}};
  trees = {};
  states = {{makeTree(0, 0), 1, 0, {}, 0}};
  enterBoundary(1, 0);
}

/// Keeps only the states from this one on.
void TilingSearch::enterBoundary(unsigned next, size_t firstState) {
  boundary = next;
  states.erase(states.begin(),
               states.begin() + static_cast<ptrdiff_t>(firstState));
  Leaves ending;
  for (unsigned buffer : boundaries.getEnding(boundary))
    ending.set(boundaries.getLeaf(buffer));
  const Order &starting = boundaries.getStarting(boundary);
  size_t numStarting = starting.size();
  heirsBySize.clear();
  numHeirs = 0;
  mates.assign(numStarting, 0);
  for (size_t i = 0; i < numStarting; ++i)
    for (size_t k = i + 1; k < numStarting; ++k)
      if (boundaries.getEnd(starting[i]) == boundaries.getEnd(starting[k]))
        mates[i] |= Boundaries::Subset{1} << k;
  constexpr double kLeastLikelihood = 1e-100;
  double highest = std::numeric_limits<double>::min();
  for (const State &state : states)
    highest = std::max(highest, state.likelihood);
  PQTrees kept;
  for (State &state : states)
    state = {kept.adopt(trees, state.tree),
             std::max(state.likelihood / highest, kLeastLikelihood), state.last,
             ending, (Boundaries::Subset{1} << numStarting) - 1};
  mostNodes = std::max(mostNodes, trees.size());
  trees = std::move(kept);
  steps += 2 * trees.size();
  layers.assign(numStarting, {});
  numExpanded = numLayersTaken = 0;
}

/// The odds that random cuts of a run give these sizes, times the number of
/// their orders.
double TilingSearch::getOdds(Boundaries::Subset to, int64_t size) const {
  double perCut = static_cast<double>(granule) / static_cast<double>(size);
  double odds = 1;
  for (unsigned numCuts = 1; (to & (to - 1)) != 0; to &= to - 1, ++numCuts) {
    bool hasMate = (mates[__builtin_ctz(to)] & to) != 0;
    odds *= numCuts * (numCuts + 1) * perCut * (hasMate ? affinity : 1);
  }
  return odds;
}

/// The likeliest come first.
const std::vector<TilingSearch::Heirs> &TilingSearch::findHeirs(int64_t size) {
  constexpr size_t kMaxHeirs = size_t{1} << 19;
  if (numHeirs > kMaxHeirs) {
    heirsBySize.clear();
    numHeirs = 0;
  }
  auto [entry, isNew] = heirsBySize.try_emplace(size);
  std::vector<Heirs> &all = entry->second;
  if (isNew) {
    for (Boundaries::Subset to : boundaries.findStarting(boundary, size, steps))
      all.push_back({to, getOdds(to, size)});
    std::sort(all.begin(), all.end(), [](const Heirs &a, const Heirs &b) {
      return std::pair(-a.odds, a.subset) < std::pair(-b.odds, b.subset);
    });
    numHeirs += 4 + all.size();
    steps += 24 * all.size();
  }
  return all;
}

/// A handover is as likely as its run is, times the odds of its heirs.
void TilingSearch::addCandidates(unsigned index, const Leaves &from,
                                 int64_t size) {
  const State &state = states[index];
  std::optional<double> share;
  auto add = [&](Heirs heirs) {
    Layer &layer = layers[layers.size() - 1 -
                          __builtin_popcount(state.starting & ~heirs.subset)];
    double likelihood = state.likelihood * heirs.odds;
    steps += 2;
    // What follows only lowers it.
    if (likelihood * share.value_or(1) < layer.cutoff)
      return true;
    if (!share) {
      share = trees.getShare(state.tree, from);
      steps += 30;
    }
    if (*share == 0)
      return false;
    likelihood *= *share * (1 - random.fraction() / 8);
    if (likelihood >= layer.cutoff)
      layer.candidates.push_back(
          {likelihood, index, numCandidates++, heirs.subset, from});
    if (layer.candidates.size() > 2 * kSpare * width + 64)
      keepLikeliest(layer);
    return true;
  };
  if (from == state.ending) {
    add({state.starting, getOdds(state.starting, size)});
    return;
  }
  const std::vector<Heirs> &all = findHeirs(size);
  steps += 8 + all.size() / 2;
  for (Heirs heirs : all)
    if ((heirs.subset & ~state.starting) == 0 && !add(heirs))
      return;
}

/// Some handover has the first of the runs that end. It tries that run alone,
/// then with one other, then with two, and so on.
void TilingSearch::expand(unsigned index) {
  constexpr size_t kMaxUnions = 1024;
  runs.clear();
  trees.collectRuns(states[index].tree, states[index].ending, runs);
  runSizes.assign(runs.size(), 0);
  for (size_t i = 0; i < runs.size(); ++i)
    for (unsigned buffer : boundaries.getEnding(boundary))
      if (runs[i].test(boundaries.getLeaf(buffer)))
        runSizes[i] += instance[buffer].size;

  struct Union {
    Leaves leaves;
    int64_t size;
    size_t lastRun;
  };
  std::vector<Union> unions = {{runs[0], runSizes[0], 0}};
  for (size_t next = 0; next < unions.size(); ++next) {
    Union base = unions[next];
    addCandidates(index, base.leaves, base.size);
    for (size_t i = base.lastRun + 1;
         i < runs.size() && unions.size() < kMaxUnions; ++i)
      unions.push_back({base.leaves | runs[i], base.size + runSizes[i], i});
  }
  if (unions.back().leaves != states[index].ending) {
    hasDropped = true;
    addCandidates(
        index, states[index].ending,
        std::accumulate(runSizes.begin(), runSizes.end(), int64_t{0}));
  }
  steps += 150;
}

void TilingSearch::keepLikeliest(Layer &layer) {
  std::vector<Candidate> &candidates = layer.candidates;
  steps += 16 * candidates.size();
  std::sort(candidates.begin(), candidates.end(),
            [](const Candidate &a, const Candidate &b) {
              return std::pair(-a.likelihood, a.serial) <
                     std::pair(-b.likelihood, b.serial);
            });
  if (candidates.size() > kSpare * width) {
    hasDropped = true;
    candidates.resize(kSpare * width);
    layer.cutoff = candidates.back().likelihood;
  }
}

void TilingSearch::takeNextLayer() {
  Layer layer = std::move(layers[numLayersTaken++]);
  keepLikeliest(layer);
  // Only its new tree tells how likely a state is, so twice as many are made.
  std::vector<std::pair<State, Handover>> made;
  std::unordered_map<uint64_t, size_t> byHash;
  for (auto [likelihood, index, serial, to, from] : layer.candidates) {
    const State &state = states[index];
    PQTrees::Node heirs = makeTree(boundary, to);
    PQTrees::Node tree = *trees.reduce(state.tree, from, &heirs);
    // The odds have counted the heirs' own weight. A run that has ended keeps a
    // factor of 2 for each pair of neighbours in it.
    likelihood = std::ldexp(likelihood * tree.weight /
                                (state.tree.weight * heirs.weight),
                            static_cast<int>(from.count()) - 1);
    auto [seen, isNew] = byHash.try_emplace(tree.hash, made.size());
    steps += 270;
    if (!isNew) {
      made[seen->second].first.likelihood += likelihood;
      continue;
    }
    made.push_back(
        {{tree, likelihood, 0, state.ending & ~from, state.starting & ~to},
         {state.last, boundary, from, to}});
    if (made.size() == 2 * width)
      break;
  }
  std::sort(made.begin(), made.end(), [](const auto &a, const auto &b) {
    return std::pair(-a.first.likelihood, a.first.tree.hash) <
           std::pair(-b.first.likelihood, b.first.tree.hash);
  });
  hasDropped |= made.size() > width;
  made.resize(std::min(made.size(), width));
  size_t firstState = states.size();
  for (auto &[state, handover] : made) {
    state.last = history.size();
    states.push_back(state);
    history.push_back(handover);
  }
  if (numLayersTaken == layers.size())
    enterBoundary(boundary + 1, firstState);
}

/// Goes back in time, and gives each run the bytes of its heirs.
void TilingSearch::finish() {
  std::vector<Handover> path = {{0, boundary, states[0].ending, 0}};
  for (unsigned i = states[0].last; i != 0; i = history[i].previous)
    path.push_back(history[i]);
  std::vector<PQTrees::Node> treesBefore = {makeTree(0, 0)};
  for (size_t i = path.size() - 1; i > 0; --i) {
    PQTrees::Node heirs = makeTree(path[i].boundary, path[i].to);
    treesBefore.push_back(
        *trees.reduce(treesBefore.back(), path[i].from, &heirs));
  }

  offsets.assign(instance.size(), 0);
  Offsets keys(PQTrees::kMaxLeaves);
  Order buffers(PQTrees::kMaxLeaves);
  for (const Handover &handover : path) {
    int64_t offset = handover.to == 0 ? 0 : kInfinity;
    for (unsigned heir : boundaries.getStarting(handover.boundary, handover.to))
      offset = std::min(offset, offsets[heir]);
    for (unsigned buffer : boundaries.getEnding(handover.boundary)) {
      if (unsigned leaf = boundaries.getLeaf(buffer);
          handover.from.test(leaf)) {
        keys[leaf] = offset;
        buffers[leaf] = buffer;
      }
    }
    for (unsigned leaf : trees.arrange(
             *trees.reduce(treesBefore.back(), handover.from), keys)) {
      if (handover.from.test(leaf)) {
        keys[leaf] = offsets[buffers[leaf]] = offset;
        offset += instance[buffers[leaf]].size;
      }
    }
    treesBefore.pop_back();
  }
}

Search::Outcome TilingSearch::run(int64_t limit, Budget &budget) {
  if (limit < load)
    return Outcome::Refuted;
  for (; !budget.isSpent(); budget.spend(std::exchange(steps, 0) + 1)) {
    if (states.empty()) {
      if (isExhausted())
        return Outcome::Refuted;
      startSweep();
    } else if (boundary + 1 == boundaries.size()) {
      finish();
      return Outcome::Found;
    } else if (numExpanded < states.size()) {
      expand(numExpanded++);
    } else {
      takeNextLayer();
    }
  }
  return Outcome::Unknown;
}

//===- OrderSearch.cpp - Complete search for any problem ------------------===//

#include "Search/OrderSearch.h"

#include <tuple>

using namespace smem::solver;
using Literal = Bounds::Literal;
using ReasonKind = Bounds::Reason::Kind;

static constexpr int64_t kConflictsPerRestart = 30;

static Literal getLiteral(unsigned way) { return {way, way % 2 == 0 ? 1 : 0}; }

OrderSearch::OrderSearch(const Instance &instance)
    : instance(instance), granule(instance.findGranule()),
      edges(size_t{2} * instance.size()), holes(edges.size()),
      restarts(kConflictsPerRestart), freedoms(instance.size()) {
  // The offsets of two buffers may not differ by a value between two bounds.
  std::vector<std::tuple<unsigned, unsigned, int64_t, int64_t>> gaps;
  std::vector<std::vector<ByteRange>> forbidden(instance.size());
  for (auto [a, b, bytesA, bytesB] : instance.getClashes()) {
    if (std::pair(!instance[a].pinnedOffset, a) >
        std::pair(!instance[b].pinnedOffset, b)) {
      std::swap(a, b);
      std::swap(bytesA, bytesB);
    }
    int64_t from = bytesA.begin - bytesB.end;
    int64_t to = bytesA.end - bytesB.begin;
    if (std::optional<int64_t> pin = instance[a].pinnedOffset)
      forbidden[b].push_back({*pin + from + 1, *pin + to});
    else
      gaps.emplace_back(a, b, from, to);
  }
  for (unsigned i = 0; i < instance.size(); ++i)
    addHoles(i, std::move(forbidden[i]));

  // Gaps that overlap become one, which saves deciding each on its own.
  std::sort(gaps.begin(), gaps.end());
  for (auto [a, b, from, to] : gaps) {
    Choice *last = choices.empty() ? nullptr : &choices.back();
    if (last && last->first == a && last->second == b && from < last->lift)
      last->lift = std::max(last->lift, to);
    else
      choices.push_back({a, b, to, -from});
  }
  choices.erase(
      std::remove_if(choices.begin(), choices.end(),
                     [&](const Choice &choice) { return !canOverlap(choice); }),
      choices.end());
  for (unsigned i = 0; i < choices.size(); ++i) {
    auto [first, second, lift, drop] = choices[i];
    unsigned way = 2 * (instance.size() + i);
    addEdges(way, first, second, lift);
    addEdges(way + 1, second, first, drop);
  }
  steps = 100 * gaps.size();
}

void OrderSearch::addHoles(unsigned buffer, std::vector<ByteRange> forbidden) {
  const Buffer &own = instance[buffer];
  std::vector<Hole> &ranges = holes[size_t{2} * buffer];
  int64_t highest = kInfinity - 1 - own.size;
  int64_t next = 0;
  auto addUpTo = [&](int64_t last) {
    if (int64_t first = alignUp(next, own.alignment); first <= last)
      ranges.push_back({first, last - last % own.alignment});
  };
  std::sort(forbidden.begin(), forbidden.end(),
            [](ByteRange a, ByteRange b) { return a.begin < b.begin; });
  for (ByteRange range : forbidden) {
    addUpTo(range.begin - 1);
    next = std::max(next, range.end);
  }
  addUpTo(highest);
  if (own.pinnedOffset)
    ranges = {{*own.pinnedOffset, *own.pinnedOffset}};
  for (size_t i = ranges.size(); i-- > 0;)
    holes[size_t{2} * buffer + 1].push_back(
        {-ranges[i].last, -ranges[i].first});
}

bool OrderSearch::canOverlap(const Choice &choice) const {
  const std::vector<Hole> &seconds = holes[size_t{2} * choice.second];
  auto second = seconds.begin();
  for (Hole first : holes[size_t{2} * choice.first]) {
    while (second != seconds.end() && first.first - second->last >= choice.drop)
      ++second;
    if (second != seconds.end() && second->first - first.last < choice.lift)
      return true;
  }
  return false;
}

void OrderSearch::addEdges(unsigned way, unsigned below, unsigned above,
                           int64_t lift) {
  edges[size_t{2} * below].push_back({2 * above, way, lift});
  edges[size_t{2} * above + 1].push_back({2 * below + 1, way, lift});
}

/// What is learned under one limit holds under all lower ones.
bool OrderSearch::setLimit(int64_t newLimit) {
  if (newLimit > limit) {
    bounds = Bounds();
    isRefuted = false;
    for (unsigned i = 0; i < instance.size(); ++i)
      bounds.addVariable(-1, kInfinity - instance[i].size);
    for (size_t i = 0; i < choices.size(); ++i)
      bounds.addVariable(0, 1);
    steps += 16 * choices.size();
  }
  limit = newLimit;
  bounds.restart();
  for (unsigned i = 0; i < instance.size(); ++i)
    if (!bounds.imply({2 * i, 0}, {}) ||
        !bounds.imply({2 * i + 1, instance[i].size - limit}, {}))
      return false;
  return true;
}

/// These return false at a conflict.
bool OrderSearch::applyEdge(unsigned from, const Edge &edge) {
  Literal source = {from, bounds[from]};
  Literal target = {edge.to, source.value + edge.lift};
  Literal way = getLiteral(edge.way);
  if (bounds.holds(target) || bounds.holds(~way))
    return true;
  if (bounds.holds(way)) {
    Bounds::Reason reason = {ReasonKind::Difference, way, source};
    return !bounds.closesCycle(target, reason) && bounds.imply(target, reason);
  }
  if (!bounds.holds(~target))
    return true;
  // Weaker bounds make a clause that applies more often.
  int64_t spare = (target.value + bounds[edge.to ^ 1] - 1) / 2;
  source.value -= spare;
  target.value -= spare;
  return bounds.imply(~way, {ReasonKind::Pair, source, ~target});
}

/// Raises a bound that is within a pin, or is not aligned.
bool OrderSearch::skipForbidden(Literal bound) {
  const std::vector<Hole> &ranges = holes[bound.variable];
  auto hole =
      std::partition_point(ranges.begin(), ranges.end(), [&](Hole range) {
        return range.last < bound.value;
      });
  if (hole != ranges.end() && hole->first <= bound.value) {
    int64_t alignment = instance[bound.variable / 2].alignment;
    int64_t value = hole->first + alignUp(bound.value - hole->first, alignment);
    Literal least = {bound.variable, value - alignment + 1};
    return bounds.imply({bound.variable, value},
                        {ReasonKind::Rounding, {}, least, 0, alignment});
  }
  Literal next = {bound.variable,
                  hole == ranges.end() ? kInfinity : hole->first};
  if (hole != ranges.begin())
    bound.value = std::prev(hole)->last + 1;
  return bounds.imply(next, {ReasonKind::Pair, bound, bound});
}

bool OrderSearch::propagateNext() {
  std::optional<Literal> risen = bounds.propagateNext();
  if (!risen)
    return false;
  unsigned variable = risen->variable;
  if (variable >= edges.size()) {
    auto [below, above, lift, drop] = choices[variable / 2 - instance.size()];
    if (variable % 2 == 1) {
      std::swap(below, above);
      lift = drop;
    }
    return applyEdge(2 * below, {2 * above, variable, lift}) &&
           applyEdge(2 * above + 1, {2 * below + 1, variable, lift});
  }
  if (bounds[variable] == risen->value && !skipForbidden(*risen))
    return false;
  // A later event has the bound that counts.
  if (bounds[variable] > risen->value)
    return true;
  steps += 8 + edges[variable].size();
  return std::all_of(
      edges[variable].begin(), edges[variable].end(),
      [&](const Edge &edge) { return applyEdge(variable, edge); });
}

/// Of the choices that neither way holds for, takes the one whose buffers are
/// the most active and have the least room. Returns false if there is none.
bool OrderSearch::decide() {
  constexpr double kHoleShare = 0.02;
  for (unsigned i = 0; i < instance.size(); ++i) {
    freedoms[i] = 0;
    for (Hole hole : holes[size_t{2} * i]) {
      int64_t first = std::max(hole.first, bounds[2 * i]);
      int64_t last = std::min(hole.last, -bounds[2 * i + 1]);
      if (first <= last)
        freedoms[i] += static_cast<double>(last - first) +
                       kHoleShare * static_cast<double>(limit);
    }
    steps += 1 + holes[size_t{2} * i].size();
  }

  steps += choices.size();
  std::optional<unsigned> chosen;
  double highest = 0;
  for (unsigned i = 0; i < choices.size(); ++i) {
    auto [first, second, lift, drop] = choices[i];
    int64_t distance = bounds[2 * second] - bounds[2 * first];
    if (distance >= lift || -distance >= drop)
      continue;
    steps += 4;
    double activity =
        1e-3 + bounds.getActivity(2 * (instance.size() + i)) +
        (bounds.getActivity(2 * first) + bounds.getActivity(2 * second)) / 8;
    double score = activity / std::max(freedoms[first], freedoms[second]);
    if (score > highest) {
      highest = score;
      chosen = i;
    }
  }
  if (!chosen)
    return false;

  auto [first, second, lift, drop] = choices[*chosen];
  bool isFirstBelow = -bounds[2 * second + 1] - (bounds[2 * first] + lift) >
                      -bounds[2 * first + 1] - (bounds[2 * second] + drop);
  if (!guide.empty() && guide[second] - guide[first] >= lift)
    isFirstBelow = true;
  else if (!guide.empty() && guide[first] - guide[second] >= drop)
    isFirstBelow = false;
  bounds.decide(getLiteral(2 * (instance.size() + *chosen) + !isFirstBelow));
  return true;
}

Search::Outcome OrderSearch::run(int64_t newLimit, Budget &budget) {
  // Alignments with a huge common multiple can lift a cycle for very long.
  size_t maxEvents = 65'536 + 8 * choices.size();
  newLimit -= newLimit % granule;
  if (newLimit != limit && !setLimit(newLimit))
    isRefuted = true;
  while (!isRefuted) {
    budget.spend(std::exchange(steps, 0) + bounds.takeSteps());
    if (budget.isSpent())
      return Outcome::Unknown;
    if (bounds.getNumEvents() > maxEvents) {
      limit = -1;
      return Outcome::Unknown;
    }
    if (!bounds.hasPending()) {
      if (!decide())
        return Outcome::Found;
      continue;
    }
    if (propagateNext())
      continue;
    if (auto level = static_cast<double>(bounds.getLevel());
        level > guideLevel) {
      guideLevel = level;
      guide = getOffsets();
    }
    isRefuted = !bounds.learn();
    if (restarts.isDue()) {
      bounds.restart();
      guideLevel *= 0.9;
    }
  }
  return Outcome::Refuted;
}

Offsets OrderSearch::getOffsets() const {
  Offsets offsets(instance.size());
  for (unsigned i = 0; i < instance.size(); ++i)
    offsets[i] = bounds[2 * i];
  return offsets;
}

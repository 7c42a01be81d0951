//===- Instance.cpp - A valid problem, indexed for solving ----------------===//

#include "Instance.h"

#include <algorithm>

using namespace smem::solver;

static std::optional<Envelope> makeEnvelope(const Problem &problem) {
  auto isWhole = [](const Buffer &buffer) { return buffer.windows.empty(); };
  if (problem.sameOffset.empty() &&
      std::all_of(problem.buffers.begin(), problem.buffers.end(), isWhole))
    return std::nullopt;
  return Envelope(problem);
}

Instance::Instance(const Problem &original)
    : original(original), envelope(makeEnvelope(original)),
      problem(envelope ? envelope->problem : original),
      line(!envelope && problem.conflicts.empty()) {
  movable.reserve(size());
  for (unsigned i = 0; i < size(); ++i) {
    if ((*this)[i].size == 0)
      continue;
    ((*this)[i].pinnedOffset ? pinned : movable).push_back(i);
    line &= (*this)[i].lifetime.size() <= 1;
  }
  buildEvents();
  buildSections();
  if (size() <= kMaxGraphSize)
    buildGraph();
  if (!problem.conflicts.empty())
    buildLists();
}

void Instance::buildEvents() {
  events.reserve(size_t{2} * size());
  firstSpans.reserve(size() + 1);
  for (unsigned i = 0; i < size(); ++i) {
    firstSpans.push_back(events.size() / 2);
    const Buffer &buffer = (*this)[i];
    for (unsigned k = 0; buffer.size > 0 && k < buffer.lifetime.size(); ++k) {
      events.push_back({buffer.lifetime[k].lower, i, k, true});
      events.push_back({buffer.lifetime[k].upper, i, k, false});
    }
  }
  firstSpans.push_back(events.size() / 2);
  std::sort(events.begin(), events.end(), [](const Event &a, const Event &b) {
    if (a.time != b.time)
      return a.time < b.time;
    return a.isStart != b.isStart ? !a.isStart : a.buffer < b.buffer;
  });
}

void Instance::buildSections() {
  spans.resize(events.size() / 2);
  bool isAfterEnd = true;
  for (const Event &event : events) {
    numSections += event.isStart && isAfterEnd;
    isAfterEnd = !event.isStart;
    Span &span = spans[firstSpans[event.buffer] + event.interval];
    if (event.isStart)
      span.begin = numSections - 1;
    else
      span.end = numSections;
  }
}

void Instance::buildGraph() {
  BitMatrix &matrix = graph.emplace(size(), size());
  auto connect = [&](unsigned a, unsigned b) {
    matrix.set(a, b);
    matrix.set(b, a);
  };
  BitMatrix live(1, size());
  for (const Event &event : events) {
    if (!event.isStart) {
      live.reset(0, event.buffer);
      continue;
    }
    live.forEach(0, [&](unsigned other) { connect(event.buffer, other); });
    live.set(0, event.buffer);
  }
  for (auto [a, b] : problem.conflicts)
    if ((*this)[a].size > 0 && (*this)[b].size > 0)
      connect(a, b);
}

void Instance::buildLists() {
  std::vector<std::vector<unsigned>> unsorted(size());
  for (auto [a, b] : problem.conflicts) {
    if ((*this)[a].size > 0 && (*this)[b].size > 0) {
      unsorted[a].push_back(b);
      unsorted[b].push_back(a);
    }
  }
  // Transposing a symmetric relation sorts it in linear time.
  listed.resize(size());
  for (unsigned a = 0; a < size(); ++a)
    listed[a].reserve(unsorted[a].size());
  for (unsigned a = 0; a < size(); ++a)
    for (unsigned b : unsorted[a])
      if (listed[b].empty() || listed[b].back() != a)
        listed[b].push_back(a);
}

Span Instance::getHullSpan(unsigned buffer) const {
  unsigned first = firstSpans[buffer];
  unsigned end = firstSpans[buffer + 1];
  return first == end ? Span() : Span{spans[first].begin, spans[end - 1].end};
}

std::vector<int64_t> Instance::getLoads() const {
  std::vector<int64_t> loads(numSections + 1);
  for (unsigned i = 0; i < size(); ++i) {
    for (unsigned k = 0; k < firstSpans[i + 1] - firstSpans[i]; ++k) {
      ByteRange bytes = getBytes(i, k);
      loads[getSpan(i, k).begin] += bytes.end - bytes.begin;
      loads[getSpan(i, k).end] -= bytes.end - bytes.begin;
    }
  }
  loads.pop_back();
  std::partial_sum(loads.begin(), loads.end(), loads.begin());
  return loads;
}

int64_t Instance::findGranule() const {
  int64_t granule = 0;
  for (const Buffer &buffer : original.buffers) {
    granule = std::gcd(std::gcd(granule, buffer.size),
                       buffer.pinnedOffset.value_or(0));
    for (const Window &window : buffer.windows)
      granule =
          std::gcd(granule, std::gcd(window.bytes.begin, window.bytes.end));
  }
  for (int64_t before = 0; std::exchange(before, granule) != granule;)
    for (const Buffer &buffer : problem.buffers)
      if (granule % buffer.alignment != 0)
        granule = std::gcd(granule, buffer.alignment);
  return granule;
}

const Order &Instance::getListedConflicts(unsigned buffer) const {
  static const Order kNone;
  return listed.empty() ? kNone : listed[buffer];
}

bool Instance::areInConflict(unsigned a, unsigned b) const {
  if (graph)
    return graph->test(a, b);
  if (a == b)
    return false;
  for (unsigned i = firstSpans[a], j = firstSpans[b];
       i < firstSpans[a + 1] && j < firstSpans[b + 1];
       ++(spans[i].end <= spans[j].begin ? i : j))
    if (spans[i].overlaps(spans[j]))
      return true;
  const Order &others = getListedConflicts(a);
  return std::binary_search(others.begin(), others.end(), b);
}

std::vector<Clash> Instance::getClashes() const {
  std::vector<Clash> clashes;
  std::vector<Event> live;
  for (const Event &event : events) {
    if (!event.isStart) {
      live.erase(
          std::find_if(live.begin(), live.end(), [&](const Event &start) {
            return start.buffer == event.buffer;
          }));
      continue;
    }
    for (const Event &other : live)
      clashes.push_back({other.buffer, event.buffer,
                         getBytes(other.buffer, other.interval),
                         getBytes(event.buffer, event.interval)});
    live.push_back(event);
  }
  for (auto [a, b] : original.conflicts) {
    int64_t sizeA = original.buffers[a].size;
    int64_t sizeB = original.buffers[b].size;
    if (sizeA > 0 && sizeB > 0)
      clashes.push_back({getHolder(a), getHolder(b), {0, sizeA}, {0, sizeB}});
  }
  return clashes;
}

Offsets Instance::getInitialOffsets() const {
  Offsets offsets(size());
  for (unsigned i = 0; i < size(); ++i)
    offsets[i] = (*this)[i].pinnedOffset.value_or(0);
  return offsets;
}

int64_t Instance::getPeak(const Offsets &offsets) const {
  int64_t peak = 0;
  for (unsigned i = 0; i < size(); ++i)
    peak = std::max(peak, offsets[i] + (*this)[i].size);
  return peak;
}

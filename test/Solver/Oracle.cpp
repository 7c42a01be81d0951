//===- Oracle.cpp - Random problems and naive answers ---------------------===//

#include "Oracle.h"

#include <algorithm>
#include <stdexcept>

namespace smem::solver::test {

Buffer makeBuffer(int64_t size, std::vector<Interval> lifetime,
                  int64_t alignment, std::optional<int64_t> pin) {
  return {size, alignment, std::move(lifetime), pin};
}

bool areInConflict(const Problem &problem, unsigned a, unsigned b) {
  if (a == b || problem.buffers[a].size == 0 || problem.buffers[b].size == 0)
    return false;
  for (Interval x : problem.buffers[a].lifetime)
    for (Interval y : problem.buffers[b].lifetime)
      if (x.lower < y.upper && y.lower < x.upper)
        return true;
  return std::any_of(
      problem.conflicts.begin(), problem.conflicts.end(), [&](auto pair) {
        return pair == std::pair(a, b) || pair == std::pair(b, a);
      });
}

static std::vector<Window> getPieces(const Buffer &buffer) {
  std::vector<Window> pieces = buffer.windows;
  for (Interval time : buffer.lifetime)
    pieces.push_back({time, {0, buffer.size}});
  return pieces;
}

static bool collide(const Problem &problem, unsigned a, int64_t offsetA,
                    unsigned b, int64_t offsetB) {
  const Buffer &first = problem.buffers[a];
  const Buffer &second = problem.buffers[b];
  auto overlap = [&](ByteRange x, ByteRange y) {
    return std::max(offsetA + x.begin, offsetB + y.begin) <
           std::min(offsetA + x.end, offsetB + y.end);
  };
  if (!overlap({0, first.size}, {0, second.size}))
    return false;
  if (areInConflict(problem, a, b))
    return true;
  if (a == b || (first.windows.empty() && second.windows.empty()))
    return false;
  for (const Window &x : getPieces(first))
    for (const Window &y : getPieces(second))
      if (x.time.lower < y.time.upper && y.time.lower < x.time.upper &&
          overlap(x.bytes, y.bytes))
        return true;
  return false;
}

static void tryPin(Problem &problem, unsigned buffer, int64_t offset) {
  for (unsigned other = 0; other < problem.buffers.size(); ++other)
    if (std::optional<int64_t> pin = problem.buffers[other].pinnedOffset)
      if (collide(problem, buffer, offset, other, *pin))
        return;
  problem.buffers[buffer].pinnedOffset = offset;
}

Problem makeRandomProblem(Random &random, unsigned numBuffers) {
  int64_t maxSize = random.chance(50) ? 5 : 40;
  int64_t maxAlignment = random.chance(30) ? 1 : 8;
  int64_t minIntervals = random.between(0, 1);
  int64_t maxIntervals = random.between(minIntervals, 3);
  int64_t conflictPercent = random.between(0, 2) * 25;
  int64_t pinPercent = random.between(0, 2) * 12;
  int64_t twinPercent = random.between(0, 1) * 30;

  Problem problem;
  for (unsigned i = 0; i < numBuffers; ++i) {
    Buffer buffer;
    buffer.size = random.chance(3) ? 0 : random.between(1, maxSize);
    buffer.alignment = random.between(1, maxAlignment);
    int64_t time = -3;
    for (int64_t n = random.between(minIntervals, maxIntervals); n > 0; --n) {
      int64_t lower = time + random.between(0, numBuffers);
      time = lower + random.between(1, 5);
      buffer.lifetime.push_back({lower, time});
    }
    bool isTwin = i > 0 && random.chance(twinPercent);
    problem.buffers.push_back(isTwin ? problem.buffers.back() : buffer);
    for (unsigned other = 0; other < i; ++other)
      if (random.chance(conflictPercent))
        problem.conflicts.emplace_back(i, other);
  }
  for (unsigned i = 0; i < numBuffers; ++i)
    if (random.chance(pinPercent))
      tryPin(problem, i,
             problem.buffers[i].alignment * random.between(0, maxSize / 2));
  return problem;
}

Problem makeShapedProblem(Random &random, unsigned numBuffers) {
  bool hasFloatingWindows = random.chance(60);
  int64_t maxAlignment = random.chance(50) ? 1 : 4;
  Problem problem;
  // Makes a change only if the problem stays valid.
  auto attempt = [&](auto change) {
    Problem changed = problem;
    change(changed);
    if (!checkProblem(changed))
      problem = changed;
  };
  for (unsigned i = 0; i < numBuffers; ++i) {
    Buffer &buffer = problem.buffers.emplace_back();
    buffer.size = random.chance(3) ? 0 : random.between(1, 6);
    buffer.alignment = random.between(1, maxAlignment);
    if (random.chance(10))
      buffer.hint = random.between(-1, 12);
    int64_t time = random.between(0, numBuffers + 2);
    for (int64_t n = random.between(0, 3) + random.chance(70); n > 0; --n) {
      Interval span = {time, time + random.between(1, 2)};
      time = span.upper + random.chance(20);
      if (buffer.size == 0 || random.chance(45)) {
        buffer.lifetime.push_back(span);
        continue;
      }
      int64_t end = random.between(1, buffer.size);
      buffer.windows.push_back(
          {span, {hasFloatingWindows ? random.between(0, end - 1) : 0, end}});
    }
  }
  for (unsigned i = 1; i < numBuffers; ++i) {
    auto other = static_cast<unsigned>(random.between(0, i - 1));
    int64_t pin = random.between(0, 8);
    if (random.chance(15))
      attempt([&](Problem &p) { p.conflicts.emplace_back(i, other); });
    if (random.chance(40))
      attempt([&](Problem &p) { p.sameOffset.emplace_back(other, i); });
    if (random.chance(12))
      attempt([&](Problem &p) { p.buffers[i].pinnedOffset = pin; });
  }
  return problem;
}

Problem makeTiling(Random &random, unsigned numPieces, int64_t height) {
  std::vector<Window> pieces = {{{0, 1 << 20}, {0, height}}};
  while (pieces.size() < numPieces) {
    Window &piece =
        pieces[random.between(0, static_cast<int64_t>(pieces.size()) - 1)];
    auto [start, stop] = piece.time;
    auto [bottom, top] = piece.bytes;
    if (stop - start < 3 || top - bottom < 3)
      continue;
    // Four blades around a centre.
    int64_t early = random.between(start + 1, stop - 2);
    int64_t late = random.between(early + 1, stop - 1);
    int64_t low = random.between(bottom + 1, top - 2);
    int64_t high = random.between(low + 1, top - 1);
    piece = {{early, late}, {low, high}};
    pieces.insert(pieces.end(), {{{start, late}, {bottom, low}},
                                 {{late, stop}, {bottom, high}},
                                 {{early, stop}, {high, top}},
                                 {{start, early}, {low, top}}});
  }
  Problem problem;
  for (auto [time, bytes] : pieces)
    problem.buffers.push_back(
        {bytes.end - bytes.begin, 1, {time}, std::nullopt, bytes.begin});
  return problem;
}

Problem makeLarge(Problem problem) {
  problem.buffers.resize(problem.buffers.size() + 1100);
  return problem;
}

/// Whether a buffer's offset agrees with those of the buffers before it.
static bool isValidOffset(const Problem &problem,
                          const std::vector<int64_t> &offsets, unsigned a) {
  const Buffer &buffer = problem.buffers[a];
  if (offsets[a] < 0 || offsets[a] % buffer.alignment != 0 ||
      offsets[a] != buffer.pinnedOffset.value_or(offsets[a]))
    return false;
  for (auto [x, y] : problem.sameOffset)
    if (std::max(x, y) == a && offsets[x] != offsets[y])
      return false;
  for (unsigned b = 0; buffer.size > 0 && b < a; ++b)
    if (collide(problem, a, offsets[a], b, offsets[b]))
      return false;
  return true;
}

bool isValidPlacement(const Problem &problem,
                      const std::vector<int64_t> &offsets) {
  if (offsets.size() != problem.buffers.size())
    return false;
  for (unsigned a = 0; a < offsets.size(); ++a)
    if (!isValidOffset(problem, offsets, a))
      return false;
  return true;
}

static bool canFitRest(const Problem &problem, int64_t capacity,
                       std::vector<int64_t> &offsets) {
  unsigned next = offsets.size();
  if (next == problem.buffers.size())
    return true;
  for (offsets.push_back(0);
       offsets.back() + problem.buffers[next].size <= capacity;
       ++offsets.back())
    if (isValidOffset(problem, offsets, next) &&
        canFitRest(problem, capacity, offsets))
      return true;
  offsets.pop_back();
  return false;
}

bool canFit(const Problem &problem, int64_t capacity) {
  std::vector<int64_t> offsets;
  return canFitRest(problem, capacity, offsets);
}

/// Lowers `best` by every order of the buffers whose offset is still -1.
static void tryEveryOrder(const Problem &problem, std::vector<int64_t> &offsets,
                          int64_t peak, int64_t &best) {
  if (std::count(offsets.begin(), offsets.end(), -1) == 0)
    best = peak;
  for (unsigned i = 0; i < offsets.size() && peak < best; ++i) {
    if (offsets[i] >= 0)
      continue;
    const Buffer &buffer = problem.buffers[i];
    int64_t offset = 0;
    for (unsigned other = 0; other < offsets.size();) {
      if (offsets[other] < 0 ||
          !collide(problem, i, offset, other, offsets[other])) {
        ++other;
        continue;
      }
      while (offset < offsets[other] + problem.buffers[other].size)
        offset += buffer.alignment;
      other = 0;
    }
    // This buffer only gets higher if it comes later.
    if (offset + buffer.size >= best)
      return;
    offsets[i] = offset;
    tryEveryOrder(problem, offsets, std::max(peak, offset + buffer.size), best);
    offsets[i] = -1;
  }
}

int64_t findLeastPeak(const Problem &problem) {
  std::vector<int64_t> offsets;
  int64_t peak = 0;
  for (const Buffer &buffer : problem.buffers) {
    offsets.push_back(buffer.pinnedOffset.value_or(-1));
    if (buffer.pinnedOffset)
      peak = std::max(peak, *buffer.pinnedOffset + buffer.size);
  }
  int64_t best = INT64_MAX;
  tryEveryOrder(problem, offsets, peak, best);
  return best;
}

int64_t findHeaviestCliqueWeight(const Problem &problem) {
  unsigned numBuffers = problem.buffers.size();
  int64_t best = 0;
  for (unsigned subset = 0; subset < 1U << numBuffers; ++subset) {
    int64_t weight = 0;
    bool isClique = true;
    for (unsigned a = 0; a < numBuffers; ++a) {
      if ((subset >> a & 1) == 0)
        continue;
      weight += problem.buffers[a].size;
      for (unsigned b = 0; b < a && isClique; ++b)
        isClique = (subset >> b & 1) == 0 || areInConflict(problem, a, b);
    }
    if (isClique)
      best = std::max(best, weight);
  }
  return best;
}

Solution solveWith(const Problem &problem, std::string_view strategy,
                   unsigned effort, bool anyFit) {
  return solveWith(problem, Options{std::string(strategy), effort, anyFit});
}

Solution solveWith(const Problem &problem, const Options &options) {
  auto result = solve(problem, options);
  if (const auto *error = std::get_if<Error>(&result))
    throw std::runtime_error(error->message);
  return std::get<Solution>(std::move(result));
}

} // namespace smem::solver::test

//===- Check.cpp - Validate problems and placements -----------------------===//

#include "Subproblem.h"
#include "smem/Solver/Solver.h"

#include <algorithm>
#include <functional>
#include <map>

using namespace smem::solver;
using std::to_string;
using ErrorKind = Error::Kind;

namespace {
/// One end of a time during which a buffer needs some of its bytes. The checks
/// make their own, so as to share no fault with the strategies.
struct Use {
  int64_t time;
  unsigned buffer;
  /// An index into the windows, or `kWhole`.
  int window : 31;
  unsigned isStart : 1;

  static constexpr int kWhole = -1;
};
} // namespace

/// By time, with ends before starts.
static std::vector<Use> getUses(const Problem &problem) {
  std::vector<Use> uses;
  uses.reserve(2 * problem.buffers.size());
  for (unsigned i = 0; i < problem.buffers.size(); ++i) {
    const Buffer &buffer = problem.buffers[i];
    if (buffer.size == 0)
      continue;
    int window = Use::kWhole;
    auto add = [&](Interval time) {
      uses.push_back({time.lower, i, window, true});
      uses.push_back({time.upper, i, window, false});
    };
    for (Interval time : buffer.lifetime)
      add(time);
    for (const Window &part : buffer.windows) {
      ++window;
      add(part.time);
    }
  }
  std::sort(uses.begin(), uses.end(), [](const Use &a, const Use &b) {
    if (a.time != b.time)
      return a.time < b.time;
    return a.isStart != b.isStart ? !a.isStart : a.buffer < b.buffer;
  });
  return uses;
}

static std::string describe(int64_t begin, int64_t end) {
  return "[" + to_string(begin) + ", " + to_string(end) + ")";
}

static std::optional<Error> checkOffset(const Buffer &buffer, unsigned index,
                                        int64_t offset, ErrorKind kind) {
  auto fail = [&](ErrorKind reported, const std::string &fault) {
    std::string noun =
        kind == ErrorKind::InvalidPin ? "pinned offset " : "offset ";
    return Error{reported, noun + to_string(offset) + fault, {index}};
  };
  if (offset < 0)
    return fail(kind, " is negative");
  if (offset % buffer.alignment != 0)
    return fail(kind, " is not a multiple of the alignment " +
                          to_string(buffer.alignment));
  if (offset > kInfinity - buffer.size)
    return fail(ErrorKind::Overflow,
                " plus size " + to_string(buffer.size) + " overflows 64 bits");
  return std::nullopt;
}

/// What is wrong with the first faulty window, if there is one.
static std::optional<std::string> checkWindows(const Buffer &buffer) {
  int64_t previousEnd = std::numeric_limits<int64_t>::min();
  auto whole = buffer.lifetime.begin();
  for (auto [time, bytes] : buffer.windows) {
    auto fail = [time = time](const std::string &fault) {
      return "the window at " + describe(time.lower, time.upper) + fault;
    };
    if (time.lower >= time.upper)
      return fail(" is empty");
    if (time.lower < previousEnd)
      return fail(" starts before the previous one ends");
    previousEnd = time.upper;
    while (whole != buffer.lifetime.end() && whole->upper <= time.lower)
      ++whole;
    if (whole != buffer.lifetime.end() && whole->lower < time.upper)
      return fail(" meets the lifetime");
    if (bytes.begin < 0 || bytes.begin >= bytes.end || bytes.end > buffer.size)
      return fail(" has the bytes " + describe(bytes.begin, bytes.end) +
                  ", which are not a part of the buffer");
  }
  return std::nullopt;
}

static std::optional<Error> checkBuffer(const Buffer &buffer, unsigned index) {
  auto fail = [&](std::string message) {
    return Error{ErrorKind::InvalidBuffer, std::move(message), {index}};
  };
  if (buffer.size < 0)
    return fail("size " + to_string(buffer.size) + " is negative");
  if (buffer.alignment < 1)
    return fail("alignment " + to_string(buffer.alignment) + " is below 1");
  int64_t previousEnd = std::numeric_limits<int64_t>::min();
  for (auto [lower, upper] : buffer.lifetime) {
    if (lower >= upper || lower < previousEnd)
      return fail("lifetime interval " + describe(lower, upper) + " " +
                  (lower >= upper ? "is empty"
                                  : "starts before the previous one ends"));
    previousEnd = upper;
  }
  if (std::optional<std::string> fault = checkWindows(buffer))
    return fail(*fault);
  if (buffer.pinnedOffset)
    return checkOffset(buffer, index, *buffer.pinnedOffset,
                       ErrorKind::InvalidPin);
  return std::nullopt;
}

/// All buffers, padded and stacked on the highest pin, must stay below
/// `kInfinity`. That bounds the sums which the strategies form.
static std::optional<Error> checkTotal(const Problem &problem) {
  int64_t total = 1;
  int64_t highestPin = 0;
  DisjointSets ties = getTies(problem);
  std::vector<int64_t> alignments(problem.buffers.size(), 1);
  for (unsigned i = 0; i < problem.buffers.size(); ++i) {
    const Buffer &buffer = problem.buffers[i];
    int64_t rise =
        std::max<int64_t>(buffer.pinnedOffset.value_or(0) - highestPin, 0);
    highestPin += rise;
    int64_t &alignment = alignments[ties.find(i)];
    int64_t before = alignment;
    alignment = before == 1 ? buffer.alignment
                            : getCommonMultiple(before, buffer.alignment);
    for (int64_t term : {rise, buffer.size, alignment - before})
      if (alignment == kInfinity || __builtin_add_overflow(total, term, &total))
        return Error{ErrorKind::Overflow,
                     std::string(highestPin > 0
                                     ? "the highest pinned offset plus "
                                     : "") +
                         "the total size of the buffers overflows 64 bits",
                     {i}};
  }
  return std::nullopt;
}

static std::optional<Error> checkStructure(const Problem &problem) {
  size_t numBuffers = problem.buffers.size();
  for (unsigned i = 0; i < numBuffers; ++i)
    if (auto error = checkBuffer(problem.buffers[i], i))
      return error;
  for (auto [a, b] : problem.conflicts) {
    if (a >= numBuffers || b >= numBuffers)
      return Error{ErrorKind::InvalidBuffer,
                   "a conflict names a buffer that does not exist",
                   {}};
    if (a == b)
      return Error{
          ErrorKind::InvalidBuffer, "buffer conflicts with itself", {a}};
  }
  for (auto [a, b] : problem.sameOffset)
    if (a >= numBuffers || b >= numBuffers)
      return Error{ErrorKind::InvalidBuffer,
                   "a shared offset names a buffer that does not exist",
                   {}};
  return std::nullopt;
}

/// Two buffers that share an offset and are needed at once would be a race.
static std::optional<Error> checkTies(const Problem &problem) {
  if (problem.sameOffset.empty())
    return std::nullopt;
  DisjointSets ties = getTies(problem);
  auto fail = [](unsigned a, unsigned b, const std::string &fault) {
    return Error{ErrorKind::InvalidBuffer,
                 "buffers that must share an offset " + fault,
                 {std::min(a, b), std::max(a, b)}};
  };
  for (auto [a, b] : problem.conflicts)
    if (ties.find(a) == ties.find(b) && problem.buffers[a].size > 0 &&
        problem.buffers[b].size > 0)
      return fail(a, b, "are listed as a conflict");
  std::vector<std::optional<unsigned>> live(problem.buffers.size());
  for (const Use &use : getUses(problem)) {
    std::optional<unsigned> &member = live[ties.find(use.buffer)];
    if (use.isStart && member)
      return fail(*member, use.buffer,
                  "are both live at time " + to_string(use.time));
    member = use.isStart ? std::optional(use.buffer) : std::nullopt;
  }
  return std::nullopt;
}

static Error makeOverlapError(ErrorKind kind, unsigned a, ByteRange bytesA,
                              unsigned b, ByteRange bytesB) {
  if (a > b) {
    std::swap(a, b);
    std::swap(bytesA, bytesB);
  }
  return {kind,
          std::string("conflicting buffers are ") +
              (kind == ErrorKind::InvalidPin ? "pinned" : "placed") +
              " at overlapping bytes " + describe(bytesA.begin, bytesA.end) +
              " and " + describe(bytesB.begin, bytesB.end),
          {a, b}};
}

/// A buffer with a negative offset is left out.
static std::optional<Error>
checkOverlaps(const Problem &problem, const Offsets &offsets, ErrorKind kind) {
  auto getBytes = [&](unsigned i, int window) {
    const Buffer &buffer = problem.buffers[i];
    ByteRange own = window == Use::kWhole ? ByteRange{0, buffer.size}
                                          : buffer.windows[window].bytes;
    return ByteRange{offsets[i] + own.begin, offsets[i] + own.end};
  };
  // The live bytes are disjoint so far, so new ones can only overlap the last
  // that begin below their end.
  std::map<int64_t, std::pair<int64_t, unsigned>, std::greater<>> live;
  for (const Use &use : getUses(problem)) {
    if (offsets[use.buffer] < 0)
      continue;
    ByteRange bytes = getBytes(use.buffer, use.window);
    if (!use.isStart) {
      live.erase(bytes.begin);
      continue;
    }
    auto below = live.upper_bound(bytes.end);
    if (below != live.end() && below->second.first > bytes.begin)
      return makeOverlapError(kind, use.buffer, bytes, below->second.second,
                              {below->first, below->second.first});
    live.emplace_hint(below, bytes.begin, std::pair(bytes.end, use.buffer));
  }
  for (auto [a, b] : problem.conflicts) {
    if (offsets[a] < 0 || offsets[b] < 0)
      continue;
    ByteRange bytesA = getBytes(a, Use::kWhole);
    ByteRange bytesB = getBytes(b, Use::kWhole);
    if (std::max(bytesA.begin, bytesB.begin) < std::min(bytesA.end, bytesB.end))
      return makeOverlapError(kind, a, bytesA, b, bytesB);
  }
  return std::nullopt;
}

/// A pin also holds for the buffers that share the pinned one's offset.
static std::optional<Error> checkPins(const Problem &problem) {
  const std::vector<Buffer> &buffers = problem.buffers;
  if (std::none_of(buffers.begin(), buffers.end(),
                   [](const Buffer &buffer) { return buffer.pinnedOffset; }))
    return std::nullopt;
  DisjointSets ties = getTies(problem);
  std::vector<std::optional<unsigned>> pinners(buffers.size());
  for (unsigned i = 0; i < buffers.size(); ++i) {
    if (!buffers[i].pinnedOffset)
      continue;
    std::optional<unsigned> &pinner = pinners[ties.find(i)];
    if (pinner && buffers[*pinner].pinnedOffset != buffers[i].pinnedOffset)
      return Error{ErrorKind::InvalidPin,
                   "buffers that must share an offset have different pins",
                   {*pinner, i}};
    pinner = i;
  }
  Offsets pins(buffers.size(), -1);
  for (unsigned i = 0; i < buffers.size(); ++i) {
    std::optional<unsigned> pinner = pinners[ties.find(i)];
    if (!pinner)
      continue;
    pins[i] = buffers[*pinner].pinnedOffset.value_or(-1);
    if (auto error = checkOffset(buffers[i], i, pins[i], ErrorKind::InvalidPin))
      return error;
  }
  return checkOverlaps(problem, pins, ErrorKind::InvalidPin);
}

std::optional<Error> smem::solver::checkProblem(const Problem &problem) {
  if (auto error = checkStructure(problem))
    return error;
  if (auto error = checkTotal(problem))
    return error;
  if (auto error = checkTies(problem))
    return error;
  return checkPins(problem);
}

std::optional<Error> smem::solver::checkPlacement(const Problem &problem,
                                                  const Offsets &offsets) {
  if (auto error = checkStructure(problem))
    return error;
  if (offsets.size() != problem.buffers.size())
    return Error{ErrorKind::InvalidPlacement,
                 "there are " + to_string(offsets.size()) + " offsets for " +
                     to_string(problem.buffers.size()) + " buffers",
                 {}};
  for (unsigned i = 0; i < offsets.size(); ++i) {
    const Buffer &buffer = problem.buffers[i];
    if (auto error =
            checkOffset(buffer, i, offsets[i], ErrorKind::InvalidPlacement))
      return error;
    if (buffer.pinnedOffset && *buffer.pinnedOffset != offsets[i])
      return Error{ErrorKind::InvalidPlacement,
                   "offset " + to_string(offsets[i]) +
                       " is not the pinned offset " +
                       to_string(*buffer.pinnedOffset),
                   {i}};
  }
  for (auto [a, b] : problem.sameOffset)
    if (offsets[a] != offsets[b])
      return Error{ErrorKind::InvalidPlacement,
                   "buffers that must share an offset are placed at " +
                       to_string(offsets[a]) + " and " + to_string(offsets[b]),
                   {a, b}};
  return checkOverlaps(problem, offsets, ErrorKind::InvalidPlacement);
}

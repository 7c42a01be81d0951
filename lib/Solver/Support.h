//===- Support.h - Small parts that the solver shares -----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SUPPORT_H
#define SMEM_LIB_SOLVER_SUPPORT_H

#include "smem/Solver/Problem.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace smem::solver {

constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();

/// The sum of two values that are not negative, or `kInfinity` if it is more.
inline int64_t addSaturating(int64_t a, int64_t b) {
  return a > kInfinity - b ? kInfinity : a + b;
}

/// The least multiple of `alignment` that is at least `value`, which is not
/// negative. Saturates.
inline int64_t alignUp(int64_t value, int64_t alignment) {
  bool isPowerOfTwo = (alignment & (alignment - 1)) == 0;
  int64_t excess = isPowerOfTwo ? value & (alignment - 1) : value % alignment;
  return excess == 0 ? value : addSaturating(value, alignment - excess);
}

/// The least common multiple of two positive values. Saturates.
inline int64_t getCommonMultiple(int64_t a, int64_t b) {
  int64_t factor = b / std::gcd(a, b);
  return a > kInfinity / factor ? kInfinity : a * factor;
}

/// Spreads each bit of a value over all bits of the result, one to one.
inline uint64_t mixBits(uint64_t bits) {
  bits = (bits + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 29)) * 0xbf58476d1ce4e5b9;
  return bits ^ (bits >> 32);
}

using Offsets = std::vector<int64_t>;
/// Indices of buffers.
using Order = std::vector<unsigned>;

/// The offsets from `first` to `last`, both included, are free for a buffer.
/// `first` is aligned.
struct Hole {
  int64_t first;
  int64_t last;
};

/// The sections [begin, end) of time. See `Instance::getSpan`.
struct Span {
  unsigned begin = 0;
  unsigned end = 0;

  unsigned size() const { return end - begin; }
  bool overlaps(Span other) const {
    return begin < other.end && other.begin < end;
  }
  void include(Span other) {
    *this = {std::min(begin, other.begin), std::max(end, other.end)};
  }
  bool operator==(Span other) const {
    return begin == other.begin && end == other.end;
  }
};

/// From the first moment of a lifetime, which may not be empty, to its last.
inline Interval getHull(const Buffer &buffer) {
  return {buffer.lifetime.front().lower, buffer.lifetime.back().upper};
}

/// The length of the hull, or 0 without a lifetime.
inline uint64_t getDuration(const Buffer &buffer) {
  Interval hull = buffer.lifetime.empty() ? Interval() : getHull(buffer);
  return static_cast<uint64_t>(hull.upper) - static_cast<uint64_t>(hull.lower);
}

/// Work that may still be done, in steps of a few instructions each.
class Budget {
public:
  explicit Budget(int64_t steps) : steps(steps) {}
  void spend(size_t amount) { steps -= static_cast<int64_t>(amount); }
  bool isSpent() const { return steps <= 0; }
  int64_t getRemaining() const { return steps; }

private:
  int64_t steps;
};

/// Gives the same numbers with every standard library, which the standard's
/// distributions do not.
class Random {
public:
  Random(unsigned seed, unsigned stream) : engine(seed * 65'537 + stream) {}
  size_t below(size_t count) { return engine() % count; }
  /// In [0, 1).
  double fraction() { return static_cast<double>(engine()) * 0x1p-32; }
  bool chance(unsigned percent) { return below(100) < percent; }

private:
  std::mt19937 engine;
};

/// Sets of indices, each led by its least member.
class DisjointSets {
public:
  explicit DisjointSets(size_t count) : leaders(count) {
    std::iota(leaders.begin(), leaders.end(), 0);
  }
  unsigned find(unsigned index) {
    while (leaders[index] != index)
      index = leaders[index] = leaders[leaders[index]];
    return index;
  }
  void join(unsigned a, unsigned b) {
    a = find(a);
    b = find(b);
    leaders[std::max(a, b)] = std::min(a, b);
  }

private:
  std::vector<unsigned> leaders;
};

template <typename Values, typename Fn>
void eraseIf(Values &values, Fn isUnwanted) {
  values.erase(std::remove_if(values.begin(), values.end(), isUnwanted),
               values.end());
}

/// Sorts indices by increasing `key(index)`, and ties by index, so that every
/// standard library gives the same order.
template <typename KeyFn>
void sortByKey(std::vector<unsigned> &indices, KeyFn key) {
  std::sort(indices.begin(), indices.end(), [&](unsigned a, unsigned b) {
    return std::make_pair(key(a), a) < std::make_pair(key(b), b);
  });
}

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SUPPORT_H

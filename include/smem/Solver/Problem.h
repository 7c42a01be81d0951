//===- Problem.h - Buffers to place in one arena ----------------*- C++ -*-===//

#ifndef SMEM_SOLVER_PROBLEM_H
#define SMEM_SOLVER_PROBLEM_H

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace smem::solver {

/// The half-open span of time [lower, upper).
struct Interval {
  int64_t lower = 0;
  int64_t upper = 0;
};

/// The bytes [begin, end) of a buffer or of the arena.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;
};

/// A time at which a buffer needs only some of its bytes.
struct Window {
  Interval time;
  ByteRange bytes;
};

struct Buffer {
  /// In bytes. A buffer of size 0 conflicts with nothing.
  int64_t size = 0;
  /// The offset is a multiple of this.
  int64_t alignment = 1;
  /// When the buffer needs all its bytes: sorted, disjoint, non-empty
  /// intervals.
  std::vector<Interval> lifetime;
  std::optional<int64_t> pinnedOffset;
  /// An offset to try first. It is dropped if it is in the way, or if another
  /// placement is smaller.
  std::optional<int64_t> hint;
  /// Sorted, not empty, and disjoint from each other and from the lifetime.
  std::vector<Window> windows;
};

/// Indices into `Problem::buffers`, in any order.
using BufferPair = std::pair<unsigned, unsigned>;

/// No byte of the arena may be needed by two buffers at one time.
struct Problem {
  std::vector<Buffer> buffers;
  /// Buffers that may not overlap at all, whatever their lifetimes. With these
  /// alone, and no lifetimes, the problem is a general conflict graph.
  std::vector<BufferPair> conflicts;
  /// The most bytes that the arena may take.
  std::optional<int64_t> capacity;
  /// Buffers that must get the same offset. They may not conflict, nor need
  /// bytes at the same time.
  std::vector<BufferPair> sameOffset;
};

} // namespace smem::solver

#endif // SMEM_SOLVER_PROBLEM_H

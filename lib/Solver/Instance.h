//===- Instance.h - A valid problem, indexed for solving --------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_INSTANCE_H
#define SMEM_LIB_SOLVER_INSTANCE_H

#include "BitMatrix.h"
#include "Envelope.h"
#include "Support.h"

#include <optional>
#include <vector>

namespace smem::solver {

/// Up to this many buffers, the whole conflict graph is built.
constexpr unsigned kMaxGraphSize = 1024;

/// One end of one interval of a buffer's lifetime.
struct Event {
  int64_t time;
  unsigned buffer;
  /// An index into the lifetime.
  unsigned interval : 31;
  unsigned isStart : 1;
};

/// Bytes of two buffers that may not overlap.
struct Clash {
  unsigned first;
  unsigned second;
  ByteRange firstBytes;
  ByteRange secondBytes;
};

/// Refers to a problem that `checkProblem` accepts. If that has shapes, the
/// instance's buffers are those of its envelope, so a strategy is safe without
/// knowing of shapes, and tighter if it asks `getBytes`.
///
/// A small instance has all its conflicts in a graph. A large one leaves those
/// of lifetimes implicit, because they can be quadratic in number.
class Instance {
public:
  explicit Instance(const Problem &original);
  Instance(const Instance &) = delete;

  const Problem &getOriginal() const { return original; }
  const Problem &getProblem() const { return problem; }
  unsigned size() const { return problem.buffers.size(); }
  const Buffer &operator[](unsigned index) const {
    return problem.buffers[index];
  }

  /// Whether there are windows, or buffers that must share an offset.
  bool hasShapes() const { return envelope.has_value(); }
  /// Whether each buffer is whole for one interval, which says all about it.
  bool isLine() const { return line; }
  /// The buffer of the instance that stands for one of the original.
  unsigned getHolder(unsigned buffer) const {
    return envelope ? envelope->holders[buffer] : buffer;
  }
  /// What a buffer needs during one interval of its lifetime.
  ByteRange getBytes(unsigned buffer, unsigned interval) const {
    return envelope ? envelope->bytes[buffer][interval]
                    : ByteRange{0, (*this)[buffer].size};
  }

  /// The buffers that take bytes and have no pin, in increasing order.
  const Order &getMovable() const { return movable; }
  /// Those, as `sortByKey` orders them.
  template <typename KeyFn>
  Order getMovableBy(KeyFn key) const {
    Order order = movable;
    sortByKey(order, key);
    return order;
  }
  /// The buffers that take bytes and have a pin, in increasing order.
  const Order &getPinned() const { return pinned; }
  /// Of the buffers that take bytes, by time, with ends before starts.
  const std::vector<Event> &getEvents() const { return events; }

  /// A section is a run of starts and the run of ends after it. Two intervals
  /// overlap exactly if they share one.
  unsigned getNumSections() const { return numSections; }
  Span getSpan(unsigned buffer, unsigned interval) const {
    return spans[firstSpans[buffer] + interval];
  }
  /// From a buffer's first section to its last. Empty without a lifetime.
  Span getHullSpan(unsigned buffer) const;
  /// The bytes that are needed in each section.
  std::vector<int64_t> getLoads() const;

  /// Divides all sizes, pins and ends of windows, and each alignment divides it
  /// or is a multiple. So it divides all offsets when no buffer can move down.
  int64_t findGranule() const;

  /// Null for a large instance.
  const BitMatrix *getGraph() const { return graph ? &*graph : nullptr; }
  /// The explicit conflicts of a buffer, sorted.
  const Order &getListedConflicts(unsigned buffer) const;
  bool areInConflict(unsigned a, unsigned b) const;
  /// All that the original asks of pairs. Quadratic in number.
  std::vector<Clash> getClashes() const;

  /// Each pinned buffer at its pin and every other at 0.
  Offsets getInitialOffsets() const;
  int64_t getPeak(const Offsets &offsets) const;

private:
  void buildEvents();
  void buildSections();
  void buildGraph();
  void buildLists();

  const Problem &original;
  std::optional<Envelope> envelope;
  const Problem &problem;
  bool line = true;
  Order movable;
  Order pinned;
  std::vector<Event> events;
  unsigned numSections = 0;
  std::vector<unsigned> firstSpans;
  std::vector<Span> spans;
  std::optional<BitMatrix> graph;
  std::vector<Order> listed;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_INSTANCE_H

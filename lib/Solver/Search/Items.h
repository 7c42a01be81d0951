//===- Items.h - The buffers of a line, found by their spans ----*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_ITEMS_H
#define SMEM_LIB_SOLVER_SEARCH_ITEMS_H

#include "BitMatrix.h"
#include "Instance.h"

namespace smem::solver {

/// A buffer that is whole from its first section to its last.
struct Item {
  Span span;
  int64_t size;
  /// 1 if every offset that can come up is aligned.
  int64_t alignment;
  /// Negative if there is none.
  int64_t pin;
  unsigned buffer;

  /// Whether any offset will do.
  bool isFree() const { return alignment == 1 && pin < 0; }
  /// The lowest offset from `height` on that it may have, or `kInfinity`.
  int64_t getOffsetFrom(int64_t height) const {
    if (pin >= 0)
      return height <= pin ? pin : kInfinity;
    return alignUp(height, alignment);
  }
};

/// Items in the order of their spans, whatever that of the buffers, and which
/// of them are unplaced.
class Items {
public:
  explicit Items(const Instance &instance);

  unsigned size() const { return items.size(); }
  const Item &operator[](unsigned index) const { return items[index]; }
  bool areAllFree() const { return allFree; }
  /// A divisor of all offsets and ends, when no item could move down.
  int64_t getGranule() const { return granule; }

  unsigned getNumUnplaced() const { return numUnplaced; }
  bool isUnplaced(unsigned item) const { return unplaced.test(0, item); }
  void setPlaced(unsigned item) {
    unplaced.reset(0, item);
    --numUnplaced;
  }
  void setUnplaced(unsigned item) {
    unplaced.set(0, item);
    ++numUnplaced;
  }

  /// Visits the unplaced items that begin within `begins` and end by `end`.
  template <typename Fn>
  void forEach(Span begins, unsigned end, Fn visit) const {
    unsigned first = firstFrom[begins.begin];
    unsigned last = firstFrom[begins.end];
    if (first == last--)
      return;
    for (unsigned word = first / 64; word <= last / 64; ++word) {
      uint64_t bits = unplaced[0][word] & endedBy[end][word];
      if (word == first / 64)
        bits &= ~uint64_t{0} << (first % 64);
      if (word == last / 64)
        bits &= ~uint64_t{0} >> (63 - last % 64);
      for (; bits != 0; bits &= bits - 1)
        visit(word * 64 + __builtin_ctzll(bits));
    }
  }
  template <typename Fn>
  void forEachWithin(Span span, Fn visit) const {
    forEach(span, span.end, visit);
  }
  template <typename Fn>
  void forEachWithSpan(Span span, Fn visit) const {
    forEach({span.begin, span.begin + 1}, span.end, [&](unsigned item) {
      if (items[item].span.end == span.end)
        visit(item);
    });
  }
  /// Placed or not.
  const Order &getEndingAt(unsigned end) const { return endingAt[end]; }

private:
  std::vector<Item> items;
  bool allFree = true;
  int64_t granule = 1;
  /// For each section, the first item that begins there or later.
  std::vector<unsigned> firstFrom;
  std::vector<Order> endingAt;
  BitMatrix endedBy;
  BitMatrix unplaced;
  unsigned numUnplaced;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_ITEMS_H

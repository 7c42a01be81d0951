//===- Items.h - The buffers of a line, found by their spans ----*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_ITEMS_H
#define SMEM_LIB_SOLVER_SEARCH_ITEMS_H

#include "BitMatrix.h"
#include "Instance.h"
#include "Search/OffsetSet.h"

namespace smem::solver {

/// A buffer, or a block of them, that is whole from its first section to its
/// last.
struct Item {
  Item(Span span, int64_t size, OffsetSet offsets, unsigned index)
      : span(span), size(size), allowed(std::move(offsets)), index(index) {
    if (allowed.getPeriod() == kInfinity && allowed.getResidues().size() == 1)
      pin = allowed.getResidues().front();
  }

  /// Whether any offset that can come up will do.
  bool isFree() const { return allowed.getPeriod() == 1; }

  Span span;
  int64_t size;
  OffsetSet allowed;
  /// The only offset that is allowed, or negative if there are more.
  int64_t pin = -1;
  /// Of the buffer or the block.
  unsigned index;
};

/// Items in the order of their spans, whatever that of the buffers, and which
/// of them are unplaced.
class Items {
public:
  explicit Items(const Instance &instance)
      : Items(instance, instance.findGranule()) {}
  /// No section may be empty.
  Items(std::vector<Item> unsorted, int64_t granule,
        std::vector<int64_t> pitches);

  unsigned size() const { return items.size(); }
  const Item &operator[](unsigned index) const { return items[index]; }
  unsigned getNumSections() const { return firstFrom.size() - 1; }
  /// The bytes of all items in each section.
  const std::vector<int64_t> &getLoads() const { return loads; }
  int64_t getHighestLoad() const {
    return *std::max_element(loads.begin(), loads.end());
  }
  bool areAllFree() const { return allFree; }
  /// A divisor of all offsets and ends, when no item could move down.
  int64_t getGranule() const { return granule; }
  /// See `choosePitches`.
  const std::vector<int64_t> &getPitches() const { return pitches; }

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
  Items(const Instance &instance, int64_t granule);

  std::vector<Item> items;
  bool allFree = true;
  int64_t granule;
  std::vector<int64_t> pitches;
  /// For each section, the first item that begins there or later.
  std::vector<unsigned> firstFrom;
  std::vector<Order> endingAt;
  std::vector<int64_t> loads;
  BitMatrix endedBy;
  BitMatrix unplaced;
  unsigned numUnplaced;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_ITEMS_H

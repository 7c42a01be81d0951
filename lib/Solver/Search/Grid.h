//===- Grid.h - A bound from the padding for alignments ---------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_GRID_H
#define SMEM_LIB_SOLVER_SEARCH_GRID_H

#include "Search/Items.h"

#include <optional>

namespace smem::solver {

/// The multiples of a pitch, as lines. No two items of a section cover the same
/// line, and one that must start on a line covers more of them than its size
/// suggests.
class Grid {
public:
  /// One for each pitch that can matter, with all items counted.
  static std::vector<Grid> makeAll(const Items &items) {
    std::vector<Grid> grids;
    for (int64_t pitch : items.getPitches())
      if (pitch > items.getGranule())
        grids.push_back(Grid(items, pitch));
    return grids;
  }

  /// How many lines an item covers at least.
  int64_t countLines(const Item &item) const {
    int64_t period = item.allowed.getPeriod();
    if (period != kInfinity && period % pitch != 0)
      return item.size / pitch;
    int64_t least = kInfinity;
    for (int64_t offset : item.allowed.getResidues())
      least = std::min(least, countLinesBelow(offset % pitch + item.size) -
                                  countLinesBelow(offset % pitch));
    return least;
  }
  /// The same for one of the items that it was made from.
  int64_t getLines(unsigned item) const { return itemLines[item]; }

  void add(Span span, int64_t numLines) {
    int64_t *data = loads.data();
    for (size_t i = span.begin; i < span.end; ++i)
      data[i] += numLines;
  }

  /// A section in which what is counted cannot lie between the two heights.
  std::optional<unsigned> findOverload(Span span, int64_t floor,
                                       int64_t limit) const {
    int64_t room = countLinesBelow(limit) - countLinesBelow(floor);
    for (unsigned i = span.begin; i < span.end; ++i)
      if (loads[i] > room)
        return i;
    return std::nullopt;
  }

private:
  Grid(const Items &items, int64_t pitch)
      : pitch(pitch), loads(items.getNumSections()) {
    for (unsigned i = 0; i < items.size(); ++i)
      add(items[i].span, itemLines.emplace_back(countLines(items[i])));
  }

  int64_t countLinesBelow(int64_t height) const {
    return height / pitch + (height % pitch != 0);
  }

  int64_t pitch;
  std::vector<int64_t> itemLines;
  /// The lines that are counted in each section.
  std::vector<int64_t> loads;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_GRID_H

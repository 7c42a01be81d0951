//===- Contacts.h - Where an item would fit snugly --------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_CONTACTS_H
#define SMEM_LIB_SOLVER_SEARCH_CONTACTS_H

#include "Search/Blocks.h"
#include "Search/Precedences.h"

namespace smem::solver {

/// In a tight placement, the items that end at one time mostly lie together,
/// and those that start then take over their bytes:
///
///     aaaaa|cccc       `a` touches `b`, and so does `d` touch `c`.
///       bbb|cccc       The tops of `a` and `c` are level, and so are the
///       bbb|dd         bottoms of `b` and `d`.
///
/// This finds the offsets at which an item would do so.
class Contacts {
public:
  /// At the offsets [begin, end), if the other item slides there.
  struct Contact {
    int64_t begin;
    int64_t end;
    /// About 1.
    double value;
  };

  explicit Contacts(const Blocks &blocks);

  /// There are at most two for each item that is in, and two more.
  const std::vector<Contact> &collect(const Precedences &precedences,
                                      const Item &item);
  /// The sum over the last ones collected.
  double getValueAt(int64_t offset) const;

  /// The steps of a `Budget` since the last call.
  size_t takeSteps() { return std::exchange(steps, 0); }

private:
  /// The time between two sections.
  struct Boundary {
    /// Those that begin or end there.
    Order items;
    /// High if they are few, and have little slack.
    double weight = 0;
  };

  const std::vector<Item> &items;
  std::vector<Boundary> boundaries;
  std::vector<Contact> contacts;
  size_t steps = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_CONTACTS_H

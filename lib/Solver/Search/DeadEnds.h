//===- DeadEnds.h - States that a search has refuted ------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_DEADENDS_H
#define SMEM_LIB_SOLVER_SEARCH_DEADENDS_H

#include "Support.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <vector>

namespace smem::solver {

/// Remembers sets of buffers that, each on or above its floor, reach at least
/// some height. Many orders of placing the others lead to the same set.
class DeadEnds {
public:
  struct Floor {
    unsigned buffer;
    int64_t height;
  };
  struct Entry {
    std::vector<Floor> floors;
    int64_t leastTop;
  };

  /// The sum of these over a set is its key. Sets may share a key.
  static uint64_t getKeyPart(unsigned buffer) { return mixBits(buffer); }

  void insert(uint64_t key, Entry entry) {
    numInserted += entry.floors.size();
    if (numInserted > kMaxFloors) {
      entries.clear();
      numInserted = 0;
    }
    std::vector<Entry> &bucket = entries[key];
    if (bucket.size() == kMaxPerKey)
      bucket.pop_back();
    bucket.insert(bucket.begin(), std::move(entry));
  }

  /// The least top, above `limit`, of an entry all of whose floors hold now.
  template <typename Fn>
  std::optional<int64_t> find(uint64_t key, int64_t limit, Fn holds) const {
    auto bucket = entries.find(key);
    if (bucket == entries.end())
      return std::nullopt;
    for (const Entry &entry : bucket->second)
      if (entry.leastTop > limit &&
          std::all_of(entry.floors.begin(), entry.floors.end(), holds))
        return entry.leastTop;
    return std::nullopt;
  }

private:
  static constexpr size_t kMaxFloors = size_t{1} << 20;
  static constexpr size_t kMaxPerKey = 8;

  /// Newest first.
  std::unordered_map<uint64_t, std::vector<Entry>> entries;
  size_t numInserted = 0;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_DEADENDS_H

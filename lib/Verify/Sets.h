//===- Sets.h - Immutable sets that share their parts -----------*- C++ -*-===//
//
// The verifier keeps a state at every branch, and neighbouring states differ in
// a few facts. Sets are therefore radix trees in which equal subtrees are one
// node, and results for large subtrees are cached: an operation costs about as
// much as its operands differ from those of an earlier one.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_SETS_H
#define SMEM_LIB_VERIFY_SETS_H

#include "smem/Dialect/Names.h"

#include <vector>

namespace smem::verify {

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  ByteRange intersect(ByteRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool isEmpty() const { return begin >= end; }
  int64_t getSize() const { return end - begin; }
};

/// An immutable set in a `Sets`. Equal sets are equal numbers; 0 is empty.
using Set = uint32_t;

/// The upper half of a key is its group. All keys of a group lie on the same
/// bytes.
using Key = uint64_t;

class Sets {
public:
  Set insert(Set set, Key key, ByteRange bytes = {});
  Set erase(Set set, Key key) { return subtract(set, insert(0, key)); }
  Set unite(Set a, Set b);
  Set subtract(Set a, Set b);
  Set intersect(Set a, Set b) { return subtract(a, subtract(a, b)); }

  Set getGroup(Set set, uint32_t group) const;
  Set getOverlapping(Set set, ByteRange bytes);

  /// Replaces each key by one of its group, or by none. Calls with the same
  /// `rule` must pass the same function.
  Set map(Set set, unsigned rule, function_ref<std::optional<Key>(Key)> image);

  bool contains(Set set, Key key) const;
  size_t getSize(Set set) const { return nodes[set].size; }
  /// `set` must not be empty.
  Key getFirst(Set set) const;
  SmallVector<Key> getKeys(Set set) const;

private:
  struct Node {
    /// The bits above `bit`, on which all keys agree. A leaf's is its key.
    Key prefix = 0;
    /// Clear in the keys of `left`, and set in those of `right`. 0 in a leaf.
    Key bit = 0;
    Set left = 0;
    Set right = 0;
    uint32_t size = 0;
    ByteRange hull;

    bool covers(Key key) const {
      return (bit ? key & ~(bit | (bit - 1)) : key) == prefix;
    }
    Set getChild(Key key) const { return key & bit ? right : left; }
  };

  Set makeLeaf(Key key, ByteRange bytes);
  Set makeBranch(Set a, Set b);

  std::vector<Node> nodes = {Node()};
  DenseMap<Key, Set> leaves;
  DenseMap<std::pair<Set, Set>, Set> branches, unions, differences;
  DenseMap<std::pair<Set, unsigned>, Set> images;
  DenseMap<std::tuple<Set, int64_t, int64_t>, Set> overlaps;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_SETS_H

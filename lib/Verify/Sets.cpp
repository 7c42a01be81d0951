//===- Sets.cpp - Immutable sets that share their parts -------------------===//

#include "Sets.h"

#include "smem/Dialect/Assert.h"

#include "llvm/ADT/bit.h"

using namespace smem;
using namespace smem::verify;

/// Looks `key` up in `cache`, or else computes its value. Small sets are
/// quicker to work on again than to cache.
template <typename Map, typename Compute>
static Set memoize(Map &cache, typename Map::key_type key, size_t size,
                   Compute compute) {
  constexpr size_t kMinSize = 8;
  if (size < kMinSize)
    return compute();
  if (auto found = cache.find(key); found != cache.end())
    return found->second;
  Set result = compute();
  cache.try_emplace(key, result);
  return result;
}

Set Sets::makeLeaf(Key key, ByteRange bytes) {
  auto [entry, isNew] = leaves.try_emplace(key, nodes.size());
  if (isNew)
    nodes.push_back({key, 0, 0, 0, 1, bytes});
  return entry->second;
}

/// Neither set may cover a key of the other.
Set Sets::makeBranch(Set a, Set b) {
  if (!a || !b)
    return a | b;
  if (nodes[a].prefix > nodes[b].prefix)
    std::swap(a, b);
  auto [entry, isNew] = branches.try_emplace({a, b}, nodes.size());
  if (isNew) {
    Node x = nodes[a], y = nodes[b];
    Key bit = llvm::bit_floor(x.prefix ^ y.prefix);
    ByteRange hull{std::min(x.hull.begin, y.hull.begin),
                   std::max(x.hull.end, y.hull.end)};
    nodes.push_back(
        {x.prefix & ~(bit | (bit - 1)), bit, a, b, x.size + y.size, hull});
  }
  return entry->second;
}

Set Sets::insert(Set set, Key key, ByteRange bytes) {
  return contains(set, key) ? set : unite(set, makeLeaf(key, bytes));
}

Set Sets::unite(Set a, Set b) {
  if (!a || !b || a == b)
    return a | b;
  if (nodes[a].bit < nodes[b].bit)
    std::swap(a, b);
  Node x = nodes[a], y = nodes[b];
  if (!x.covers(y.prefix))
    return makeBranch(a, b);
  return memoize(unions, {a, b}, std::min(x.size, y.size), [&] {
    if (x.bit == y.bit) {
      Set left = unite(x.left, y.left);
      return makeBranch(left, unite(x.right, y.right));
    }
    return makeBranch(x.getChild(~y.prefix), unite(x.getChild(y.prefix), b));
  });
}

Set Sets::subtract(Set a, Set b) {
  if (!a || a == b)
    return 0;
  if (!b)
    return a;
  Node x = nodes[a], y = nodes[b];
  if (x.bit < y.bit)
    return y.covers(x.prefix) ? subtract(a, y.getChild(x.prefix)) : a;
  if (!x.covers(y.prefix))
    return a;
  return memoize(differences, {a, b}, std::min(x.size, y.size), [&] {
    if (x.bit == y.bit) {
      Set left = subtract(x.left, y.left);
      return makeBranch(left, subtract(x.right, y.right));
    }
    return makeBranch(x.getChild(~y.prefix), subtract(x.getChild(y.prefix), b));
  });
}

Set Sets::getGroup(Set set, uint32_t group) const {
  while (nodes[set].bit >> 32)
    set = nodes[set].getChild(Key(group) << 32);
  return nodes[set].prefix >> 32 == group ? set : 0;
}

Set Sets::getOverlapping(Set set, ByteRange bytes) {
  Node node = nodes[set];
  if (node.hull.intersect(bytes).isEmpty())
    return 0;
  if (node.bit >> 32 == 0)
    return set;
  return memoize(overlaps, {set, bytes.begin, bytes.end}, node.size, [&] {
    Set left = getOverlapping(node.left, bytes);
    return makeBranch(left, getOverlapping(node.right, bytes));
  });
}

Set Sets::map(Set set, unsigned rule,
              function_ref<std::optional<Key>(Key)> image) {
  if (!set)
    return 0;
  Node node = nodes[set];
  if (!node.bit) {
    std::optional<Key> key = image(node.prefix);
    return key ? makeLeaf(*key, node.hull) : 0;
  }
  return memoize(images, {set, rule}, node.size, [&] {
    Set left = map(node.left, rule, image);
    Set right = map(node.right, rule, image);
    return left == node.left && right == node.right ? set : unite(left, right);
  });
}

bool Sets::contains(Set set, Key key) const {
  while (nodes[set].bit)
    set = nodes[set].getChild(key);
  return set && nodes[set].prefix == key;
}

Key Sets::getFirst(Set set) const {
  SMEM_ASSERT(set != 0, "only a set with keys has a first one");
  while (nodes[set].bit)
    set = nodes[set].left;
  return nodes[set].prefix;
}

SmallVector<Key> Sets::getKeys(Set set) const {
  SmallVector<Key> keys;
  SmallVector<Set> stack = {set};
  while (!stack.empty()) {
    const Node &node = nodes[stack.pop_back_val()];
    if (node.bit)
      stack.append({node.right, node.left});
    else if (node.size)
      keys.push_back(node.prefix);
  }
  return keys;
}

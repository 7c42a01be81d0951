//===- PQTrees.cpp - Sets of orders, as trees -----------------------------===//
//
// With respect to a run of leaves, a node is full if all its leaves are in the
// run, empty if none is, and otherwise partial.
//
//===----------------------------------------------------------------------===//

#include "Search/PQTrees.h"

#include <array>

using namespace smem::solver;
using Node = PQTrees::Node;
using Leaves = PQTrees::Leaves;

static bool isFull(const Node &node, const Leaves &run) {
  return (node.leaves & ~run).none();
}

static bool isEmpty(const Node &node, const Leaves &run) {
  return (node.leaves & run).none();
}

/// For two nodes that are neighbours in some share of the orders.
static double weighPair(const Node &a, const Node &b, double share) {
  uint64_t common = a.outerColours & b.outerColours;
  if (common == 0)
    return 1;
  return 1 + (PQTrees::kAffinity - 1) * share * __builtin_popcountll(common) /
                 (__builtin_popcountll(a.outerColours) *
                  __builtin_popcountll(b.outerColours));
}

/// Makes one node of those on the stack from a position on, if there are any.
void PQTrees::join(size_t from, bool isQ) {
  if (stack.size() <= from + 1)
    return;
  isQ &= stack.size() > from + 2;
  Node parent = {{},
                 static_cast<unsigned>(nodes.size()),
                 static_cast<uint16_t>(stack.size() - from),
                 isQ};
  for (size_t i = from; i < stack.size(); ++i) {
    parent.leaves |= stack[i].leaves;
    parent.weight *= stack[i].weight;
    if (isQ && i > from)
      parent.weight *= weighPair(stack[i - 1], stack[i], 1);
    if (!isQ && (stack[i].outerColours & parent.outerColours) != 0)
      for (size_t k = from; k < i; ++k)
        parent.weight *=
            weighPair(stack[k], stack[i], 2.0 / parent.numChildren);
    if (!isQ || i == from || i + 1 == stack.size())
      parent.outerColours |= stack[i].outerColours;
    // Neither a permutation nor a reversal changes this sum.
    parent.hash +=
        isQ && i > from ? mixBits(stack[i - 1].hash ^ stack[i].hash) : 0;
    parent.hash += stack[i].hash;
    nodes.push_back(stack[i]);
  }
  parent.hash = mixBits(parent.hash);
  stack.resize(from);
  stack.push_back(parent);
}

Node PQTrees::makeFree(const std::vector<Node> &leaves) {
  stack = leaves;
  join(0, /*isQ=*/false);
  return stack.back();
}

template <typename Predicate>
void PQTrees::pushGroup(Node parent, Predicate belongs) {
  size_t from = stack.size();
  for (unsigned i = 0; i < parent.numChildren; ++i)
    if (belongs(getChild(parent, i)))
      stack.push_back(getChild(parent, i));
  join(from, /*isQ=*/false);
}

/// Pushes the parts of a node as a row of empty and of full nodes, with the
/// full ones at the given end. Fails if no order has the run at an end.
bool PQTrees::pushSplit(Node node, const Leaves &run, bool runIsLast) {
  if (isFull(node, run) || isEmpty(node, run)) {
    stack.push_back(node);
    return true;
  }
  auto from = static_cast<ptrdiff_t>(stack.size());
  if (node.isQ) {
    Node first = getChild(node, 0);
    Node last = getChild(node, node.numChildren - 1);
    bool isReversed = isFull(first, run) || isEmpty(last, run);
    for (unsigned i = 0; i < node.numChildren; ++i)
      if (!pushSplit(getChild(node, isReversed ? node.numChildren - 1 - i : i),
                     run, /*runIsLast=*/true))
        return false;
  } else {
    pushGroup(node, [&](const Node &child) { return isEmpty(child, run); });
    for (unsigned i = 0; i < node.numChildren; ++i)
      if (Node child = getChild(node, i);
          !isFull(child, run) && !isEmpty(child, run) &&
          !pushSplit(child, run, /*runIsLast=*/true))
        return false;
    pushGroup(node, [&](const Node &child) { return isFull(child, run); });
  }
  if (!std::is_partitioned(
          stack.begin() + from, stack.end(),
          [&](const Node &part) { return isEmpty(part, run); }))
    return false;
  if (!runIsLast)
    std::reverse(stack.begin() + from, stack.end());
  return true;
}

/// Pushes the tree that `reduce` returns, for a node that has the whole run.
bool PQTrees::pushReduced(Node node, const Leaves &run,
                          const Node *replacement) {
  if (node.leaves == run) {
    stack.push_back(replacement ? *replacement : node);
    return true;
  }
  size_t from = stack.size();
  auto hasRun = [&](const Node &child) { return (run & ~child.leaves).none(); };
  if (std::any_of(&nodes[node.first], &nodes[node.first] + node.numChildren,
                  hasRun)) {
    for (unsigned i = 0; i < node.numChildren; ++i) {
      if (!hasRun(getChild(node, i)))
        stack.push_back(getChild(node, i));
      else if (!pushReduced(getChild(node, i), run, replacement))
        return false;
    }
    join(from, node.isQ);
    return true;
  }

  // The run spans several children, which become one row.
  auto isFullPart = [&](const Node &part) { return isFull(part, run); };
  for (unsigned i = 0; !node.isQ && i < node.numChildren; ++i)
    if (isEmpty(getChild(node, i), run))
      stack.push_back(getChild(node, i));
  size_t row = stack.size();
  bool hasBegun = false;
  for (unsigned i = 0; i < node.numChildren; ++i) {
    Node child = getChild(node, i);
    if (!node.isQ && (isEmpty(child, run) || isFull(child, run)))
      continue;
    if (!pushSplit(child, run, /*runIsLast=*/!hasBegun))
      return false;
    if (!node.isQ && !hasBegun)
      pushGroup(node, isFullPart);
    hasBegun |= !isEmpty(child, run);
  }
  if (!hasBegun)
    pushGroup(node, isFullPart);

  auto begin = std::find_if(stack.begin() + static_cast<ptrdiff_t>(row),
                            stack.end(), isFullPart);
  auto end = std::find_if_not(begin, stack.end(), isFullPart);
  if (std::any_of(end, stack.end(), isFullPart))
    return false;
  if (replacement) {
    *begin = *replacement;
    stack.erase(begin + 1, end);
  }
  join(row, /*isQ=*/true);
  join(from, /*isQ=*/false);
  return true;
}

std::optional<Node> PQTrees::reduce(Node tree, const Leaves &run,
                                    const Node *replacement) {
  stack.clear();
  if (!pushReduced(tree, run, replacement))
    return std::nullopt;
  return stack.back();
}

/// For a partial node: the share of its orders in which its part of the run is
/// consecutive and, if asked, comes first.
double PQTrees::getShareOfChildren(const Node &node, const Leaves &run,
                                   bool isAtEnd) const {
  const Node *children = &nodes[node.first];
  unsigned size = node.numChildren;
  unsigned first = size;
  unsigned last = 0;
  unsigned numFull = 0;
  unsigned numPartial = 0;
  std::array<unsigned, 2> partial = {};
  for (unsigned i = 0; i < size; ++i) {
    if (isEmpty(children[i], run))
      continue;
    first = std::min(first, i);
    last = i;
    if (isFull(children[i], run))
      ++numFull;
    else if (numPartial == (isAtEnd ? 1 : 2))
      return 0;
    else
      partial[numPartial++] = i;
  }
  if (!isAtEnd && first == last)
    return getShare(children[first], run);

  double share = 1;
  if (node.isQ) {
    auto arePartialOnly = [&](unsigned a, unsigned b) {
      return std::all_of(partial.begin(), partial.begin() + numPartial,
                         [&](unsigned i) { return i == a || i == b; });
    };
    bool fits = !isAtEnd
                    ? arePartialOnly(first, last)
                    : (first == 0 && arePartialOnly(last, last)) ||
                          (last + 1 == size && arePartialOnly(first, first));
    if (!fits || last - first + 1 != numFull + numPartial)
      return 0;
    share = isAtEnd ? 0.5 : 1;
  } else {
    // The empty children, and a run that is free to move, come in any order.
    unsigned numFree = size - numFull - numPartial + !isAtEnd;
    for (unsigned i = numFree + 1; i <= size; ++i)
      share *=
          static_cast<double>(i - numFree <= numFull ? i - numFree : 1) / i;
    if (!isAtEnd && numPartial == 0)
      share *= numFull;
    if (!isAtEnd && numPartial > 0)
      share *= 2;
  }
  for (unsigned i = 0; i < numPartial; ++i)
    share *= getShareOfChildren(children[partial[i]], run, /*isAtEnd=*/true);
  return share;
}

double PQTrees::getShare(const Node &tree, const Leaves &run) const {
  return isFull(tree, run) ? 1
                           : getShareOfChildren(tree, run, /*isAtEnd=*/false);
}

Node PQTrees::adopt(const PQTrees &owner, Node tree) {
  if (tree.numChildren == 0)
    return tree;
  Node copy = tree;
  copy.first = nodes.size();
  nodes.resize(nodes.size() + tree.numChildren);
  for (unsigned i = 0; i < tree.numChildren; ++i) {
    Node child = adopt(owner, owner.getChild(tree, i));
    nodes[copy.first + i] = child;
  }
  return copy;
}

void PQTrees::collectRuns(Node tree, const Leaves &leaves,
                          std::vector<Leaves> &runs) const {
  if (isFull(tree, leaves))
    return runs.push_back(tree.leaves);
  bool followsFull = false;
  for (unsigned i = 0; i < tree.numChildren; ++i) {
    Node child = getChild(tree, i);
    if (followsFull && isFull(child, leaves))
      runs.back() |= child.leaves;
    else if (!isEmpty(child, leaves))
      collectRuns(child, leaves, runs);
    followsFull = tree.isQ && isFull(child, leaves);
  }
}

Order PQTrees::arrange(Node tree, const Offsets &keys) const {
  if (tree.numChildren == 0)
    return {tree.first};
  std::vector<Order> parts;
  parts.reserve(tree.numChildren);
  for (unsigned i = 0; i < tree.numChildren; ++i)
    parts.push_back(arrange(getChild(tree, i), keys));
  auto isBelow = [&](const Order &a, const Order &b) {
    return keys[a.front()] < keys[b.front()];
  };
  auto comesFirst = [&](const Order &a, const Order &b) {
    return isBelow(a, b) || (!isBelow(b, a) && a.front() < b.front());
  };
  if (!tree.isQ)
    std::sort(parts.begin(), parts.end(), comesFirst);
  else if (isBelow(parts.back(), parts.front()))
    std::reverse(parts.begin(), parts.end());
  Order order;
  for (const Order &part : parts)
    order.insert(order.end(), part.begin(), part.end());
  return order;
}

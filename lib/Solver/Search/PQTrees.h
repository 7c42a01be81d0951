//===- PQTrees.h - Sets of orders, as trees ---------------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_SEARCH_PQTREES_H
#define SMEM_LIB_SOLVER_SEARCH_PQTREES_H

#include "Support.h"

#include <bitset>
#include <optional>

namespace smem::solver {

/// A store of Booth and Lueker's PQ-trees. A tree stands for all the orders of
/// its leaves that come from permuting the children of P-nodes and reversing
/// those of Q-nodes. Trees never change and share their parts, so a search
/// backtracks by keeping an old root.
class PQTrees {
public:
  static constexpr unsigned kMaxLeaves = 128;
  using Leaves = std::bitset<kMaxLeaves>;

  struct Node {
    Leaves leaves;
    /// Where its children are stored. For a leaf, its number.
    unsigned first = 0;
    uint16_t numChildren = 0;
    bool isQ = false;
    double numOrders = 1;
    /// Equal for trees of the same orders, if leaves of equal hash are alike.
    uint64_t hash = 0;
  };

  static Node makeLeaf(unsigned number, uint64_t hash) {
    return {Leaves().set(number), number, 0, false, 1, hash};
  }
  /// The tree of all orders of some leaves.
  Node makeFree(const std::vector<Node> &leaves);
  /// Keeps the orders in which `run` is consecutive, if there are any, and puts
  /// the replacement, if there is one, in its place.
  std::optional<Node> reduce(Node tree, const Leaves &run,
                             const Node *replacement = nullptr);
  /// Splits `leaves` into runs that are consecutive in every order.
  void collectRuns(Node tree, const Leaves &leaves,
                   std::vector<Leaves> &runs) const;
  /// The order in which the keys of the leaves never fall, which must exist.
  Order arrange(Node tree, const Offsets &keys) const;

  /// Copies a tree from another store.
  Node adopt(const PQTrees &owner, Node tree);
  size_t size() const { return nodes.size(); }
  /// Drops the trees that were made since the store had this size.
  void truncate(size_t size) { nodes.resize(size); }

private:
  Node getChild(Node node, unsigned index) const {
    return nodes[node.first + index];
  }
  void join(size_t from, bool isQ);
  template <typename Predicate>
  void pushGroup(Node parent, Predicate belongs);
  bool pushSplit(Node node, const Leaves &run, bool runIsLast);
  bool pushReduced(Node node, const Leaves &run, const Node *replacement);

  std::vector<Node> nodes;
  /// The children of the nodes that are being made.
  std::vector<Node> stack;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_SEARCH_PQTREES_H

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
  static constexpr double kAffinity = 3;

  struct Node {
    Leaves leaves;
    /// Where its children are stored. For a leaf, its number.
    unsigned first = 0;
    uint16_t numChildren = 0;
    bool isQ = false;
    /// Equal for trees of the same orders, if leaves of equal hash are alike.
    uint64_t hash = 0;
    /// A bit for each colour that its first or last leaf may have.
    uint64_t outerColours = 0;
    /// About the mean weight of its orders, if each pair of neighbours of one
    /// colour multiplies the weight by `kAffinity`.
    double weight = 1;
  };

  static Node makeLeaf(unsigned number, uint64_t hash, unsigned colour) {
    return {Leaves().set(number),      number, 0, false, hash,
            uint64_t{1} << colour % 64};
  }
  /// The tree of all orders of some leaves.
  Node makeFree(const std::vector<Node> &leaves);
  /// Keeps the orders in which `run` is consecutive, if there are any, and puts
  /// the replacement, if there is one, in its place.
  std::optional<Node> reduce(Node tree, const Leaves &run,
                             const Node *replacement = nullptr);
  /// The share of the orders in which `run` is consecutive.
  double getShare(const Node &tree, const Leaves &run) const;
  /// Splits `leaves` into runs that are consecutive in every order.
  void collectRuns(Node tree, const Leaves &leaves,
                   std::vector<Leaves> &runs) const;
  /// The order in which the keys of the leaves never fall, which must exist.
  Order arrange(Node tree, const Offsets &keys) const;

  /// Copies a tree from another store.
  Node adopt(const PQTrees &owner, Node tree);
  size_t size() const { return nodes.size(); }

private:
  Node getChild(Node node, unsigned index) const {
    return nodes[node.first + index];
  }
  double getShareOfChildren(const Node &node, const Leaves &run,
                            bool isAtEnd) const;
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

//===- Graph.h - Functions as flat graphs, and their calls ------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_GRAPH_H
#define SMEM_LIB_VERIFY_GRAPH_H

#include "smem/Models/Model.h"
#include "smem/Models/Sizes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <deque>

namespace smem::verify {

/// A function as a flat graph: each block is cut after every op with regions.
struct Function {
  struct Node {
    Block *block;
    /// The op with regions that has just ended, if the node starts after one.
    Operation *resumes = nullptr;
    SmallVector<Operation *> ops;
    SmallVector<unsigned, 2> edges;
  };
  struct Edge {
    unsigned target;
    Jump jump;
  };
  struct BlockInfo {
    /// The outermost concurrent region, and how many there are.
    Region *group = nullptr;
    unsigned groupDepth = 0;
    /// In a region that one thread may run several times at once.
    bool isParallel = false;
    /// If set, the block only runs when this equals `conditionHolds`.
    Value condition;
    bool conditionHolds = true;
  };

  explicit Function(Operation *op) : op(op) {}

  Operation *op;
  /// Node 0 is the entry.
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  /// The nodes that can run, in reverse post-order.
  std::vector<unsigned> order;
  DenseMap<Block *, BlockInfo> blocks;
  /// Only for ops that have any.
  DenseMap<Operation *, OpEffects> effects;
  llvm::MapVector<Operation *, SmallVector<Site, 1>> sites;
  /// The ops with a call, an effect or a site somewhere in their regions.
  DenseSet<Operation *> busyOps;

  llvm::SetVector<Function *> callees;
  bool isCalled = false;
  /// It has an arena of its own, and places globals.
  bool isRoot = true;
  BlockSize blockSize;

  const OpEffects &getEffects(Operation *of) const;
  ArrayRef<Site> getSites(Operation *of) const;
};

/// The functions that are checked for one memory space.
class Module {
public:
  explicit Module(Model &model) : model(model) {}

  /// Leaves out functions that are lowered or planned for another space. Fails
  /// with an error on a buffer that cannot be planned.
  LogicalResult build(Operation *top);

  /// Null for an op that calls no function of this module.
  Function *getCallee(Operation *op) const;

  Model &model;
  std::deque<Function> functions;
  /// Sets of functions that call each other, callees first.
  std::vector<std::vector<Function *>> components;
  /// The queues of asynchronous accesses, each with the highest number of
  /// groups that any wait leaves pending, or -1 if no wait counts its groups.
  llvm::MapVector<StringRef, int64_t> queues;
  bool usesAsyncProxy = false;
  /// The globals that the functions refer to.
  DenseMap<Operation *, Site> globals;

private:
  LogicalResult addGlobal(Operation *user);
  LogicalResult link(Function &function);
  void findComponents();
  void inheritBlockSizes();

  DenseMap<Operation *, Function *> functionOf;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_GRAPH_H

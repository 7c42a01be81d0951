//===- Escapes.cpp - How long an escaped address may be used --------------===//

#include "Steps.h"

using namespace mlir;
using namespace smem;

/// Follows an escaped buffer to its deallocs.
static void followEscape(const FlowGraph &graph, Buffer &buffer,
                         ArrayRef<unsigned> escapes,
                         const DenseSet<unsigned> &frees) {
  if (frees.empty() && !buffer.mayRunAgain(graph)) {
    buffer.leaks = true;
    return;
  }
  auto follows = [&](unsigned from, unsigned to) {
    if (frees.contains(from))
      return false;
    buffer.isReallocatedEscaped |=
        llvm::binary_search(buffer.reallocations, to);
    buffer.leaks |= graph[to].isReturn;
    return !buffer.isReallocatedEscaped;
  };
  graph.findReachable(Direction::Forward, escapes, follows);
}

void smem::followEscapes(const FlowGraph &graph, BufferUses &uses) {
  DenseMap<unsigned, DenseSet<unsigned>> frees;
  for (auto [alias, node] : uses.frees) {
    ArrayRef<unsigned> buffers = uses.getBuffers(alias);
    if (buffers.size() == 1 && !uses.mayBeOld(alias, buffers.front()))
      frees[buffers.front()].insert(node);
    for (unsigned buffer : buffers)
      if (uses.buffers[buffer].escapes)
        uses.accesses.push_back({Access::Kind::End, node, buffer,
                                 /*reads=*/false, /*writes=*/true});
  }
  DenseMap<unsigned, SmallVector<unsigned>> escapes;
  for (auto [alias, node] : uses.escapes)
    for (unsigned buffer : uses.getBuffers(alias))
      escapes[buffer].push_back(node);
  for (auto &[buffer, nodes] : escapes)
    followEscape(graph, uses.buffers[buffer], nodes, frees[buffer]);
}

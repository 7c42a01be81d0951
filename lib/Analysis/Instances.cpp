//===- Instances.cpp - One instance at a time -----------------------------===//

#include "smem/Analysis/Instances.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;

InFlightDiagnostic smem::emitTwoInstances(const Site &site, StringRef reason) {
  return emitError(site.loc)
         << "this buffer has two live instances, and one offset cannot serve "
            "both: "
         << reason;
}

/// Follows an escaped buffer to its deallocs.
static LogicalResult followEscapes(const FlowGraph &graph, Buffer &buffer,
                                   SmallVector<unsigned> stack,
                                   const DenseSet<unsigned> &frees) {
  if (frees.empty() && !buffer.mayRunAgain(graph)) {
    buffer.leaks = true;
    return success();
  }
  DenseSet<unsigned> seen(llvm::from_range, stack);
  while (!stack.empty()) {
    unsigned node = stack.pop_back_val();
    if (frees.contains(node))
      continue;
    buffer.leaks |= graph[node].isReturn;
    for (const Edge &edge : graph[node].edges) {
      if (llvm::binary_search(buffer.renewals, edge.target))
        return emitTwoInstances(*buffer.site,
                                "it is made again while its address has "
                                "escaped and it is not freed");
      if (seen.insert(edge.target).second)
        stack.push_back(edge.target);
    }
  }
  return success();
}

LogicalResult smem::checkHeldInstances(const FlowGraph &graph,
                                       BufferUses &uses) {
  for (const Buffer &buffer : uses.buffers)
    if (buffer.isRenewedInFlight && !buffer.getPriorOffset())
      return emitTwoInstances(*buffer.site,
                              "it is made again while an asynchronous access "
                              "to it may be in flight");

  llvm::MapVector<unsigned, SmallVector<unsigned>> escapes;
  for (auto [name, node] : uses.escapes)
    for (unsigned buffer : uses.getBuffers(name))
      escapes[buffer].push_back(node);
  DenseMap<unsigned, DenseSet<unsigned>> frees;
  for (auto [name, node] : uses.frees)
    if (ArrayRef<unsigned> buffers = uses.getBuffers(name);
        buffers.size() == 1 && !uses.mayBeOld(name, buffers.front()))
      frees[buffers.front()].insert(node);
  for (auto &[buffer, nodes] : escapes)
    if (failed(
            followEscapes(graph, uses.buffers[buffer], nodes, frees[buffer])))
      return failure();
  return success();
}

//===- Moves.cpp - Describe the moves between two memories ----------------===//

#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;

static report::Assigned describe(DictionaryAttr entry) {
  report::Assigned buffer;
  if (!entry)
    return buffer;
  if (auto at = entry.getAs<LocationAttr>("at")) {
    buffer.location = describeLocation(at);
    if (auto name = at.findInstanceOf<NameLoc>())
      buffer.name = name.getName().str();
  }
  if (auto size = entry.getAs<IntegerAttr>("size"))
    buffer.size = size.getValue().trySExtValue();
  if (auto reason = entry.getAs<StringAttr>("slow"))
    buffer.reason = reason.str();
  return buffer;
}

/// The node of the wait for the copy that starts at `start`: the next one for
/// its target in its block, or else the first, which is in the next iteration.
static unsigned findWait(const FlowGraph &graph, unsigned start,
                         ArrayRef<unsigned> waits) {
  auto isBeside = [&](unsigned wait) {
    return graph[wait].block == graph[start].block;
  };
  const unsigned *next = llvm::upper_bound(waits, start);
  if (next != waits.end() && isBeside(*next))
    return *next;
  if (next != waits.begin() && isBeside(*std::prev(next)))
    return *std::prev(next);
  return next == waits.end() ? start : *next;
}

static report::Move describe(CopyStartOp op, Attribute fast) {
  MemRefType type = op.getSource().getType();
  std::optional<ElementLayout> element =
      getElementLayout(type.getElementType(), op);
  return {canonicalizeSpace(op.getContext(), type.getMemorySpace()) == fast, 0,
          0, type.getNumElements() * (element ? element->size : 0)};
}

std::optional<report::Assignment>
smem::describeAssignment(const FunctionAnalysis &analysis,
                         ArrayRef<unsigned> locals,
                         function_ref<int64_t(unsigned node)> getStep) {
  auto record =
      analysis.function.op->getAttrOfType<DictionaryAttr>(kAssignmentAttr);
  auto entries = record ? record.getAs<ArrayAttr>("buffers") : nullptr;
  if (!entries || record.get("space") != analysis.model.getSpace())
    return std::nullopt;
  report::Assignment assignment;
  if (auto time = record.getAs<FloatAttr>("ns"))
    assignment.nanoseconds = time.getValueAsDouble();
  if (auto time = record.getAs<FloatAttr>("ns_before"))
    assignment.nanosecondsBefore = time.getValueAsDouble();
  for (Attribute entry : entries)
    assignment.buffers.push_back(describe(dyn_cast<DictionaryAttr>(entry)));

  report::Assigned nobody;
  auto getOwner = [&](Operation *op) -> report::Assigned & {
    auto index = op->getAttrOfType<IntegerAttr>(kBufferAttr);
    return index && index.getValue().ult(entries.size())
               ? assignment.buffers[index.getInt()]
               : nobody;
  };
  for (auto [number, index] : llvm::enumerate(locals))
    getOwner(analysis.uses.buffers[index].site->op)
        .residencies.push_back(number);
  analysis.function.op->walk(
      [&](memref::GetGlobalOp op) { getOwner(op).isKeptBetweenCalls = true; });

  const FlowGraph &graph = analysis.graph;
  DenseMap<Value, SmallVector<unsigned, 1>> waitsOf;
  for (auto [index, node] : llvm::enumerate(graph))
    if (auto wait = dyn_cast_if_present<CopyWaitOp>(node.op))
      waitsOf[wait.getTarget()].push_back(index);
  for (auto [index, node] : llvm::enumerate(graph)) {
    auto start = dyn_cast_if_present<CopyStartOp>(node.op);
    if (!start)
      continue;
    report::Move move = describe(start, analysis.model.getSpace());
    move.start = getStep(index);
    move.wait = getStep(findWait(graph, index, waitsOf[start.getTarget()]));
    getOwner(start).moves.push_back(move);
  }
  return assignment;
}

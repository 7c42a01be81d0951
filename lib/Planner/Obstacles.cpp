//===- Obstacles.cpp - What keeps a kernel from fitting -------------------===//

#include "Obstacles.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Spaces.h"

using namespace mlir;
using namespace smem;

static MemRefType getMemRefOf(const Site &site) {
  if (site.value)
    return dyn_cast<MemRefType>(site.value.getType());
  auto type = site.kind == Site::Kind::Global
                  ? site.op->getAttrOfType<TypeAttr>("type")
                  : nullptr;
  return type ? dyn_cast<MemRefType>(type.getValue()) : nullptr;
}

static StringRef explainBySite(const Buffer &buffer) {
  const Site &site = *buffer.site;
  MemRefType type = getMemRefOf(site);
  if (buffer.callee || buffer.isFromCallee)
    return "it belongs to a callee";
  if (site.kind == Site::Kind::Scratch)
    return "it is an op's scratch";
  if (site.pinnedOffset ||
      (site.value && getBufferAttr(site.value, kMemoryAttr) ==
                         StringAttr::get(site.loc.getContext(), "fast")))
    return "it is pinned";
  if (buffer.isExposed)
    return "other blocks can reach it";
  if (buffer.escapes)
    return "its address escapes";
  if (type && (!type.hasStaticShape() || (site.kind == Site::Kind::Allocation &&
                                          !type.getLayout().isIdentity())))
    return "it has a dynamic size or a strided layout";
  return "";
}

static std::string explainByAccess(const FlowGraph &graph,
                                   const Access &access) {
  Operation *op = graph[access.node].op;
  if (!op || access.kind == Access::Kind::End)
    return "";
  std::string name = ("'" + op->getName().getStringRef() + "'").str();
  if (access.kind == Access::Kind::Start)
    return name + " accesses it asynchronously";
  auto isBound = [&](OpOperand &operand) {
    return operand.get() == access.value && !takesEitherSpace(operand);
  };
  return llvm::any_of(op->getOpOperands(), isBound) ||
                 (access.calleeBuffer && !access.value)
             ? name + " needs it in shared memory"
             : "";
}

std::vector<std::string>
smem::explainImmovable(const FunctionAnalysis &analysis) {
  const BufferUses &uses = analysis.uses;
  std::vector<std::string> reasons;
  reasons.reserve(uses.buffers.size());
  for (const Buffer &buffer : uses.buffers)
    reasons.emplace_back(buffer.isLocal ? explainBySite(buffer) : "");
  for (const Access &access : uses.accesses)
    for (unsigned buffer : uses.getBuffers(access.alias))
      if (reasons[buffer].empty())
        reasons[buffer] = explainByAccess(analysis.graph, access);
  return reasons;
}

int64_t smem::getImmovableBytes(const FunctionAnalysis &analysis,
                                const FunctionAllocation &allocation,
                                const AllocationOptions &options,
                                ArrayRef<std::string> reasons) {
  Interference interference(analysis, options.overwrites,
                            options.hasGroupBarriers());
  solver::Problem problem =
      interference.getProblemOfParts().value_or(interference.problem);
  for (auto [entry, extent, reason] :
       llvm::zip(problem.buffers, allocation.extents, reasons)) {
    if (reason.empty())
      entry = {};
    else
      entry.size = extent.end - extent.begin;
  }
  auto result = solver::solve(problem, {"auto", /*effort=*/0});
  const auto *solution = std::get_if<solver::Solution>(&result);
  return solution ? solution->lowerBound : 0;
}

Type smem::getUnpackedElement(const Site &site) {
  MemRefType type = getMemRefOf(site);
  return type && type.getElementType().isIntOrFloat() &&
                 type.getElementTypeBitWidth() < 8
             ? type.getElementType()
             : nullptr;
}

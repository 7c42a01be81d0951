//===- Compatibility.cpp - What depends on MLIR's version -----------------===//

#include "smem/Dialect/Compatibility.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace smem;

template <typename Successor>
using HasOwnInputs = decltype(std::declval<Successor>().getSuccessorInputs());

template <typename Op, typename Successor>
static ValueRange askForInputs(Op op, const Successor &successor) {
  if constexpr (llvm::is_detected<HasOwnInputs, Successor>::value)
    return successor.getSuccessorInputs();
  else
    return op.getSuccessorInputs(successor);
}

ValueRange smem::getSuccessorInputs(RegionBranchOpInterface op,
                                    const RegionSuccessor &successor) {
  return askForInputs(op, successor);
}

std::optional<unsigned> smem::getRocdlBlockDimAxis(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("rocdl.workgroup.dim.") ||
      !llvm::is_contained({"x", "y", "z"}, name))
    return std::nullopt;
  return name.front() - 'x';
}

/// The op's builders differ with its reduction, which later moves to another
/// op.
Operation *smem::createNamedBarrier(OpBuilder &builder, Location loc, Value id,
                                    Value threads) {
  auto barrier = NVVM::BarrierOp::create(builder, loc);
  barrier.getBarrierIdMutable().assign(id);
  barrier.getNumberOfThreadsMutable().assign(threads);
  return barrier;
}

bool smem::hasAmbiguousBarrierSyntax() {
  return llvm::is_contained(NVVM::BarrierOp::getAttributeNames(),
                            "reductionOp");
}

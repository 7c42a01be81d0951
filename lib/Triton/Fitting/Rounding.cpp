//===- Rounding.cpp - What fixes the order of floating-point sums ---------===//
//
// Triton chooses some layouts after it has pipelined. A reduction combines
// values within a thread, then a warp, then the block, so another layout may
// round otherwise.
//
//===----------------------------------------------------------------------===//

#include "../Ops.h"

#include "smem/Triton/Fitting.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

static bool isFloatTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && isa<FloatType>(tensor.getElementType());
}

/// Minima and maxima do not round.
static bool onlySelects(Operation *op) {
  return llvm::all_of(
      op->getRegion(0).front().without_terminator(), [](Operation &inner) {
        StringRef name = inner.getName().getStringRef();
        return name.starts_with("arith.max") || name.starts_with("arith.min") ||
               name.ends_with(".return");
      });
}

std::set<std::string> triton::describeRounding(ModuleOp module) {
  std::set<std::string> layouts;
  module.walk([&](Operation *op) {
    std::string text;
    llvm::raw_string_ostream out(text);
    if (isNamed(op, "tt.reduce", "tt.scan") &&
        llvm::any_of(op->getOperandTypes(), isFloatTensor) && !onlySelects(op))
      out << op->getOperand(0).getType() << op->getAttr("axis");
    // A dot may be cut along K, which keeps the order, so no shape counts.
    else if (isNamed(op, "tt.dot"))
      out << cast<RankedTensorType>(op->getOperand(0).getType()).getEncoding();
    else
      return;
    out << op->getLoc();
    layouts.insert(text);
  });
  return layouts;
}

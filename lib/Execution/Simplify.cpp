//===- Simplify.cpp - Leave only what one CPU thread can run --------------===//

#include "CheckBuilder.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Sizes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/Interfaces/AlignmentAttrInterface.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

/// Whether the stack that `op` takes is small, however often it runs.
static bool takesLittleStack(memref::AllocaOp op) {
  constexpr uint64_t kMaxStackBytes = 16 << 10;
  MemRefType type = op.getType();
  if (!type.hasStaticShape())
    return false;
  std::optional<ElementLayout> element =
      getElementLayout(type.getElementType(), op);
  uint64_t bytes = element ? element->size : sizeof(void *);
  for (int64_t size : type.getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return bytes <= kMaxStackBytes && op->getBlock()->isEntryBlock() &&
         isa<func::FuncOp, memref::AllocaScopeOp>(op->getParentOp());
}

void execution::boundStack(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    host::moveStackToHeap(
        function, [](memref::AllocaOp op) { return !takesLittleStack(op); });
}

void execution::runTasksInOrder(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  auto unwrap = [&](ValueRange values) {
    for (Value value : values) {
      if (auto wrapper = dyn_cast<async::ValueType>(value.getType()))
        value.setType(wrapper.getValueType());
      else if (isa<async::TokenType, async::GroupType>(value.getType()))
        value.setType(rewriter.getIndexType());
    }
  };
  SmallVector<Operation *> ops;
  module.walk([&](Block *block) {
    unwrap(block->getArguments());
    for (Operation &op : *block) {
      unwrap(op.getResults());
      if (isa<async::AddToGroupOp, async::AwaitAllOp, async::AwaitOp,
              async::CreateGroupOp, async::ExecuteOp>(op))
        ops.push_back(&op);
    }
  });
  for (Operation *op : ops) {
    rewriter.setInsertionPoint(op);
    SmallVector<Value> results = {
        arith::ConstantIndexOp::create(rewriter, op->getLoc(), 0)};
    if (isa<async::AwaitOp>(op))
      results = op->getOperands();
    if (isa<async::ExecuteOp>(op)) {
      Block *body = &op->getRegion(0).front();
      Operation *end = body->getTerminator();
      rewriter.inlineBlockBefore(
          body, op, op->getOperands().take_back(body->getNumArguments()));
      llvm::append_range(results, end->getOperands());
      end->erase();
    }
    rewriter.replaceOp(op, ArrayRef(results).take_front(op->getNumResults()));
  }
}

void execution::dropMemorySpaces(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](MemRefType type) -> Type {
    return MemRefType(MemRefType::Builder(type).setMemorySpace(nullptr));
  });
  replacer.addReplacement([](UnrankedMemRefType type) -> Type {
    return UnrankedMemRefType::get(type.getElementType(), Attribute());
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  module.walk([](memref::MemorySpaceCastOp cast) {
    IRRewriter(cast).replaceOp(cast, cast.getSource());
  });
}

void execution::dropPromises(ModuleOp module) {
  host::dropDistinctObjects(module);
  module.walk([](Operation *op) {
    op->removeAttr(kBufferAttr);
    if (isa<memref::AssumeAlignmentOp>(op))
      return IRRewriter(op).replaceOp(op, op->getOperands());
    if (isa<AlignmentAttrOpInterface>(op) &&
        !isa<memref::AllocaOp, memref::AllocOp, memref::GlobalOp>(op))
      op->removeAttr("alignment");
    if (auto function = dyn_cast<func::FuncOp>(op))
      for (unsigned position : llvm::seq(function.getNumArguments()))
        function.removeArgAttr(position, "llvm.align");
  });
}

LogicalResult execution::lowerAffine(ModuleOp module) {
  PassManager manager(module.getContext());
  manager.addPass(createLowerAffinePass());
  return manager.run(module);
}

/// The stock lowering crashes where one dimension becomes several dynamic ones.
static void lowerExpansion(memref::ExpandShapeOp op) {
  MemRefType type = op.getResultType();
  auto isDynamic = [&](int64_t dim) { return type.isDynamicDim(dim); };
  SmallVector<ReassociationIndices, 4> groups = op.getReassociationIndices();
  if (llvm::all_of(groups, [&](ArrayRef<int64_t> group) {
        return llvm::count_if(group, isDynamic) < 2;
      }))
    return;
  CheckBuilder builder(op);
  auto source = memref::ExtractStridedMetadataOp::create(builder, op.getSrc());
  auto choose = [&](int64_t known, Value value) {
    return ShapedType::isStatic(known)
               ? OpFoldResult(builder.getIndexAttr(known))
               : OpFoldResult(value);
  };
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  SmallVector<OpFoldResult> strides(sizes.size());
  for (auto [group, innermost] : llvm::zip(groups, source.getStrides())) {
    Value stride = innermost;
    for (int64_t dim : llvm::reverse(group)) {
      strides[dim] = choose(knownStrides[dim], stride);
      stride = builder.multiply(stride, builder.getValue(sizes[dim]));
    }
  }
  IRRewriter(op).replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, type, source.getBaseBuffer(), choose(knownOffset, source.getOffset()),
      sizes, strides);
}

/// Compares the magnitude with infinity and, for a normal number, with the
/// least.
static void lowerClassification(Operation *op) {
  CheckBuilder builder(op);
  Value magnitude = math::AbsFOp::create(builder, op->getOperand(0));
  const llvm::fltSemantics &format =
      cast<FloatType>(getElementTypeOrSelf(magnitude)).getFloatSemantics();
  auto compare = [&](arith::CmpFPredicate how, const APFloat &bound) -> Value {
    return arith::CmpFOp::create(
        builder, how, magnitude,
        createScalarOrSplatConstant(builder, op->getLoc(), magnitude.getType(),
                                    bound));
  };
  bool isInf = isa<math::IsInfOp>(op);
  Value result =
      compare(isInf ? arith::CmpFPredicate::OEQ : arith::CmpFPredicate::OLT,
              APFloat::getInf(format));
  if (!isInf)
    result =
        builder.both(result, compare(arith::CmpFPredicate::OGE,
                                     APFloat::getSmallestNormalized(format)));
  IRRewriter(op).replaceOp(op, result);
}

/// The ops that the common lowering lacks, or makes inexact near 0.
static void lowerRareMath(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isa<math::IsInfOp, math::IsNormalOp>(op))
      lowerClassification(op);
    else if (isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                 math::ClampFOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>(
                 op) ||
             (isa<math::ErfOp>(op) &&
              !isa<Float16Type, Float32Type>(
                  getElementTypeOrSelf(op->getResult(0)))))
      ops.push_back(op);
  });
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  math::populateExpansionPatterns(patterns, {"clampf"});
  // An op that remains is reported when the rest is lowered.
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig()
          .setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
          .enableFolding(false));
}

LogicalResult execution::lowerUnsupportedOps(ModuleOp module) {
  lowerRareMath(module);
  IRRewriter rewriter(module.getContext());
  bool hasPowers = false;
  for (Operation *op : jit::collectOps(module)) {
    rewriter.setInsertionPoint(op);
    hasPowers |= isa<math::IPowIOp>(op);
    // The stock lowering of these two overflows on some valid operands.
    if (isa<index::CeilDivSOp>(op))
      rewriter.replaceOpWithNewOp<arith::CeilDivSIOp>(op, op->getOperand(0),
                                                      op->getOperand(1));
    else if (isa<index::FloorDivSOp>(op))
      rewriter.replaceOpWithNewOp<arith::FloorDivSIOp>(op, op->getOperand(0),
                                                       op->getOperand(1));
    else if (auto expansion = dyn_cast<memref::ExpandShapeOp>(op))
      lowerExpansion(expansion);
  }
  if (!hasPowers)
    return success();
  ConvertMathToFuncsOptions options;
  options.minWidthOfFPowIExponent = std::numeric_limits<unsigned>::max();
  PassManager manager(module.getContext());
  manager.addPass(createConvertMathToFuncs(options));
  return manager.run(module);
}

//===- Bufferize.cpp - From tensors to buffers ----------------------------===//

#include "Rewrites.h"

#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Model.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/TilingInterfaceImpl.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Tosa/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace smem;

static void addTosaLowering(OpPassManager &manager) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createTosaToSCFPass());
  functions.addPass(tosa::createTosaOptionalDecompositionsPass());
  functions.addPass(createCanonicalizerPass());
  functions.addPass(tosa::createTosaInferShapesPass());
  functions.addPass(tosa::createTosaMakeBroadcastablePass());
  functions.addPass(tosa::createTosaToLinalgNamed());
  functions.addPass(createCanonicalizerPass());
  functions.addPass(tosa::createTosaToLinalg());
  functions.addPass(createTosaToArithPass({/*includeApplyRescale=*/true}));
  functions.addPass(createTosaToTensorPass());
  functions.addPass(createCanonicalizerPass());
  functions.addPass(createCSEPass());
}

static void addBufferization(OpPassManager &manager) {
  manager.addPass(bufferization::createEmptyTensorEliminationPass());
  bufferization::OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  manager.addPass(bufferization::createOneShotBufferizePass(options));
  manager.addPass(createCanonicalizerPass());
  manager.addPass(createCSEPass());
  manager.addPass(createCanonicalizerPass());
}

static LogicalResult run(ModuleOp module,
                         function_ref<void(OpPassManager &)> addPasses) {
  PassManager manager(module.getContext());
  addPasses(manager);
  return manager.run(module);
}

LogicalResult host::runBufferization(ModuleOp module) {
  return run(module, addBufferization);
}

void host::insertDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, bufferization::BufferizationDialect,
                  func::FuncDialect, gpu::GPUDialect, linalg::LinalgDialect,
                  memref::MemRefDialect, scf::SCFDialect, SmemDialect>();
  OpPassManager manager;
  addTosaLowering(manager);
  addBufferization(manager);
  manager.getDependentDialects(registry);
  linalg::registerTilingInterfaceExternalModels(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
  registerUpstreamModels(registry);
}

static void declareAccesses(ModuleOp module) {
  Builder builder(module);
  StringRef writable = bufferization::BufferizationDialect::kWritableAttrName;
  StringRef access = bufferization::BufferizationDialect::kBufferAccessAttrName;
  auto setDefault = [](func::FuncOp function, StringRef name, Attribute value) {
    for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
      if (isa<TensorType>(type) && !function.getArgAttr(position, name))
        function.setArgAttr(position, name, value);
  };
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      setDefault(function, access, builder.getStringAttr("read-write"));
    else if (!function.isPrivate())
      setDefault(function, writable, builder.getBoolAttr(false));
  }
}

/// Whether `op` gives the bits of a tensor another type. TOSA's lowering drops
/// the signs of integers with unrealized casts.
static bool isBitcast(Operation *op) {
  if (!isa<tensor::BitcastOp, UnrealizedConversionCastOp>(op) ||
      op->getNumOperands() != 1 || op->getNumResults() != 1)
    return false;
  auto from = dyn_cast<RankedTensorType>(op->getOperandTypes()[0]);
  auto to = dyn_cast<RankedTensorType>(op->getResultTypes()[0]);
  return from && to && from.getShape() == to.getShape() &&
         (isa<tensor::BitcastOp>(op) ||
          (from.getElementType().isInteger() &&
           to.getElementType().isInteger(from.getElementTypeBitWidth())));
}

static void lowerBitcast(RewriterBase &rewriter, Operation *op) {
  Value source = op->getOperand(0);
  Type to = getElementTypeOrSelf(op->getResult(0));
  Value room = tensor::EmptyOp::create(
      rewriter, op->getLoc(),
      tensor::getMixedSizes(rewriter, op->getLoc(), source), to);
  auto buildBody = [&](OpBuilder &builder, Location loc, ValueRange elements) {
    Value value = elements[0];
    // `arith` takes only signless integers.
    for (Type type :
         {Type(builder.getIntegerType(to.getIntOrFloatBitWidth())), to})
      if (isa<FloatType>(type) || isa<FloatType>(value.getType()))
        value = arith::BitcastOp::create(builder, loc, type, value);
      else if (type != value.getType())
        value = UnrealizedConversionCastOp::create(builder, loc, type, value)
                    .getResult(0);
    linalg::YieldOp::create(builder, loc, value);
  };
  rewriter.replaceOpWithNewOp<linalg::MapOp>(op, source, room, buildBody);
}

/// A stride means nothing for one element, but if such a dimension is dropped,
/// the stock lowering of the slice crashes on it.
template <typename Slice>
static void dropIdleStrides(Slice slice) {
  SmallVector<int64_t> strides(slice.getStaticStrides());
  for (auto [stride, size] : llvm::zip(strides, slice.getStaticSizes()))
    if (size == 1 && ShapedType::isStatic(stride))
      stride = 1;
  slice.setStaticStrides(strides);
}

/// Leaves only `linalg` ops that are loop nests. One that cannot be decomposed
/// is reported by a later step.
static void decomposeOps(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  for (Operation *op : host::collect<Operation *>(module)) {
    if (op->getNumResults() == 0)
      continue;
    rewriter.setInsertionPoint(op);
    if (isBitcast(op))
      lowerBitcast(rewriter, op);
    else if (auto pack = dyn_cast<linalg::PackOp>(op))
      (void)linalg::lowerPack(rewriter, pack,
                              /*lowerPadLikeWithInsertSlice=*/false);
    else if (auto unpack = dyn_cast<linalg::UnPackOp>(op))
      (void)linalg::lowerUnPack(rewriter, unpack,
                                /*lowerUnpadLikeWithExtractSlice=*/false);
    else if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
      if (auto results = softmax.decomposeOperation(rewriter);
          succeeded(results))
        rewriter.replaceOp(op, *results);
  }
}

/// What to do about an op that bufferization or the runtime would refuse.
static StringRef findRemedy(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"linalg.pack", "linalg.unpack"}, "give it constant tile sizes")
      .StartsWith("linalg.winograd_",
                  "run transform.structured.decompose_winograd_op first")
      .Cases({"quant.dcast", "quant.qcast", "quant.scast"},
             "run --lower-quant-ops, --strip-func-quant-types and "
             "--canonicalize first")
      .StartsWith("tosa.variable", "run --tosa-to-mlprogram first")
      .StartsWith("tosa.", "MLIR's --tosa-to-linalg-pipeline does not lower it "
                           "with these types and shapes")
      .StartsWith("stablehlo.",
                  "run stablehlo-opt --stablehlo-legalize-to-linalg first")
      .StartsWith("torch.",
                  "run torch-mlir-opt "
                  "--torch-backend-to-linalg-on-tensors-backend-pipeline first")
      .StartsWith("onnx.", "import the model with torch-mlir-import-onnx, and "
                           "lower it to linalg")
      .StartsWith("tfl.", "convert the model with tosa-converter-for-tflite")
      .StartsWith("sparse_tensor.",
                  "run --sparsification-and-bufferization first")
      .StartsWith("shape.",
                  "run --shape-to-shape-lowering, --remove-shape-constraints "
                  "and --convert-shape-to-std first")
      .Default("");
}

static LogicalResult checkBufferizable(ModuleOp module) {
  auto check = [](Operation *op) -> WalkResult {
    StringRef remedy = findRemedy(op);
    if (remedy.empty() || isa<bufferization::BufferizableOpInterface>(op) ||
        llvm::none_of(
            llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
            llvm::IsaPred<TensorType>))
      return WalkResult::advance();
    return emitError(op->getLoc())
           << "cannot bufferize '" << op->getName() << "': " << remedy;
  };
  return failure(module.walk(check).wasInterrupted());
}

/// The stock pass fuses only generic ops.
static void generalizeElementwiseOps(ModuleOp module) {
  module.walk([](linalg::LinalgOp op) {
    IRRewriter rewriter(op);
    if (op.hasPureTensorSemantics() && linalg::isElementwise(op) &&
        !isa<linalg::FillOp>(op))
      (void)linalg::generalizeNamedOp(rewriter, op);
  });
}

LogicalResult host::bufferize(ModuleOp module, const TensorOptions &options,
                              const Options &planning) {
  declareAccesses(module);
  auto isTosa = [](Operation *op) {
    return isa_and_present<tosa::TosaDialect>(op->getDialect());
  };
  if (containsOp(module, isTosa) && failed(run(module, addTosaLowering)))
    return failure();
  decomposeOps(module);
  module.walk([](tensor::ExtractSliceOp op) { dropIdleStrides(op); });
  module.walk([](tensor::InsertSliceOp op) { dropIdleStrides(op); });
  if (options.fuses)
    generalizeElementwiseOps(module);
  if (failed(run(module, [&](OpPassManager &manager) {
        manager.addPass(createConvertElementwiseToLinalgPass());
        if (options.fuses)
          manager.addPass(createLinalgElementwiseOpFusionPass());
      })))
    return failure();
  if (failed(checkBufferizable(module)))
    return failure();
  if (options.rewrites)
    reducePeak(module, planning);
  return runBufferization(module);
}

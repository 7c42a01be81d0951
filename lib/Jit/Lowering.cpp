//===- Lowering.cpp - Lower upstream ops to the LLVM dialect --------------===//

#include "smem/Jit/Lowering.h"

#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/SmemDialect.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace smem;
using namespace smem::jit;

/// Unrolling vectors can multiply the ops of a small kernel.
static constexpr int64_t kMaxRewrites = 200'000;

void jit::loadDialects(MLIRContext *context) {
  context->loadDialect<
      affine::AffineDialect, arith::ArithDialect, cf::ControlFlowDialect,
      func::FuncDialect, gpu::GPUDialect, LLVM::LLVMDialect,
      linalg::LinalgDialect, math::MathDialect, memref::MemRefDialect,
      nvgpu::NVGPUDialect, NVVM::NVVMDialect, scf::SCFDialect, SmemDialect,
      ub::UBDialect, vector::VectorDialect>();
}

SmallVector<Operation *> jit::collectOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) { ops.push_back(op); });
  return ops;
}

InFlightDiagnostic jit::emitCannotRun(Operation *op) {
  return emitError(op->getLoc()) << "cannot run '" << op->getName() << "'";
}

namespace {
struct LoadCollector : OpBuilder::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    if (isa<memref::LoadOp>(op))
      loads.insert(op);
  }
  SetVector<Operation *> loads;
};
} // namespace

LogicalResult jit::expandLinalg(ModuleOp module) {
  LoadCollector collector;
  IRRewriter rewriter(module.getContext(), &collector);
  for (Operation *op : collectOps(module)) {
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (!structured)
      continue;
    rewriter.setInsertionPoint(op);
    if (failed(linalg::linalgOpToLoops(rewriter, structured)))
      return emitCannotRun(op);
    op->erase();
    // The loops load from each output, even one that the op only writes.
    for (Operation *load : collector.loads.takeVector())
      if (load->use_empty())
        load->erase();
  }
  return success();
}

static void addVectorPatterns(RewritePatternSet &patterns) {
  using namespace vector;
  populateVectorBitCastLoweringPatterns(patterns);
  populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorContractLoweringPatterns(patterns, VectorContractLowering::Dot);
  populateVectorGatherLoweringPatterns(patterns);
  populateVectorGatherToConditionalLoadPatterns(patterns);
  populateVectorMaskedLoadStoreEmulationPatterns(patterns);
  populateVectorInterleaveLoweringPatterns(patterns);
  populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  populateVectorMaskMaterializationPatterns(patterns,
                                            /*force32BitVectorIndices=*/false);
  populateVectorMaskOpLoweringPatterns(patterns);
  addMultiReductionPatterns(patterns,
                            VectorMultiReductionLowering::InnerParallel);
  populateVectorInsertExtractStridedSliceTransforms(patterns);
  populateVectorRankReducingFMAPattern(patterns);
  populateVectorScanLoweringPatterns(patterns);
  populateVectorShapeCastLoweringPatterns(patterns);
  populateVectorStepLoweringPatterns(patterns);
  populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
  populateVectorTransferPermutationMapLoweringPatterns(patterns);
  populateVectorTransposeLoweringPatterns(patterns,
                                          VectorTransposeLowering::EltWise);
  populateVectorToSCFConversionPatterns(
      patterns, VectorTransferToSCFOptions().enableFullUnroll());
}

void jit::expandAffineAndVectors(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateAffineToStdConversionPatterns(patterns);
  populateAffineToVectorConversionPatterns(patterns);
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  memref::populateExpandStridedMetadataPatterns(patterns);
  populatePolynomialApproximateErfPattern(patterns);
  addVectorPatterns(patterns);

  // The pattern of `affine.parallel` must come before that of its terminator.
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal()
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
      .setMaxNumRewrites(kMaxRewrites)
      .setMaxIterations(3)
      .enableConstantCSE(false);
  // Not converging leaves ops that the conversion then reports.
  (void)applyPatternsGreedily(module, std::move(patterns), config);
}

static LogicalResult convertToBranches(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target
      .addIllegalOp<scf::ExecuteRegionOp, scf::ForallOp, scf::ForOp, scf::IfOp,
                    scf::IndexSwitchOp, scf::ParallelOp, scf::WhileOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  return applyPartialConversion(module, target, std::move(patterns));
}

static LogicalResult convertOps(LLVMTypeConverter &converter, ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  vector::populateVectorTransferLoweringPatterns(patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  return applyPartialConversion(
      module, LLVMConversionTarget(*module.getContext()), std::move(patterns));
}

static LogicalResult checkLowered(ModuleOp module) {
  SmallVector<UnrealizedConversionCastOp> casts;
  WalkResult result = module.getBodyRegion().walk([&](Operation *op) {
    if (auto cast = dyn_cast<UnrealizedConversionCastOp>(op))
      casts.push_back(cast);
    else if (!isa<LLVM::LLVMDialect>(op->getDialect()))
      return WalkResult(emitCannotRun(op)
                        << ": it has no direct lowering to LLVM");
    return WalkResult::advance();
  });
  if (result.wasInterrupted())
    return failure();
  reconcileUnrealizedCasts(casts);
  return verify(module);
}

LogicalResult jit::convertToLLVM(LLVMTypeConverter &converter,
                                 ModuleOp module) {
  return success(succeeded(convertToBranches(module)) &&
                 succeeded(convertOps(converter, module)) &&
                 succeeded(checkLowered(module)));
}

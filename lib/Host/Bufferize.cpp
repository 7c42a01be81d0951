//===- Bufferize.cpp - From tensors to buffers ----------------------------===//

#include "smem/Host/Host.h"

#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Model.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace smem;

void host::insertDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, bufferization::BufferizationDialect,
                  func::FuncDialect, gpu::GPUDialect, linalg::LinalgDialect,
                  memref::MemRefDialect, scf::SCFDialect, SmemDialect>();
  registerUpstreamModels(registry);
}

void host::prepareTensors(ModuleOp module, bool fuses) {
  IRRewriter rewriter(module.getContext());
  StringRef writable = bufferization::BufferizationDialect::kWritableAttrName;
  StringRef access = bufferization::BufferizationDialect::kBufferAccessAttrName;
  auto setDefault = [](func::FuncOp function, StringRef name, Attribute value) {
    for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
      if (isa<TensorType>(type) && !function.getArgAttr(position, name))
        function.setArgAttr(position, name, value);
  };
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      setDefault(function, access, rewriter.getStringAttr("read-write"));
    else if (!function.isPrivate())
      setDefault(function, writable, rewriter.getBoolAttr(false));
  }
  // The stock pass fuses only generic ops.
  if (fuses)
    module.walk([&](linalg::LinalgOp op) {
      rewriter.setInsertionPoint(op);
      if (op.hasPureTensorSemantics() && linalg::isElementwise(op) &&
          !isa<linalg::FillOp>(op))
        (void)linalg::generalizeNamedOp(rewriter, op);
    });
}

void host::addBufferization(OpPassManager &manager, bool fuses) {
  manager.addPass(createConvertElementwiseToLinalgPass());
  if (fuses)
    manager.addPass(createLinalgElementwiseOpFusionPass());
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

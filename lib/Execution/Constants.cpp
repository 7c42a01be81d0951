//===- Constants.cpp - The weights of a model -----------------------------===//

#include "Constants.h"

#include "smem/Jit/Lowering.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;

std::optional<ArrayRef<char>>
execution::getRawElements(memref::GlobalOp global) {
  MemRefType type = global.getType();
  Attribute value = global.getConstantInitValue();
  ArrayRef<char> bytes;
  if (auto dense = dyn_cast_if_present<DenseElementsAttr>(value))
    bytes = dense.getRawData();
  else if (auto resource =
               dyn_cast_if_present<DenseResourceElementsAttr>(value))
    bytes = resource.getData();
  // A splat has one element, and an elided resource none.
  if (bytes.empty() || !type.getLayout().isIdentity() ||
      !type.getElementType().isIntOrFloat() ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, type.getElementTypeBitWidth()) ||
      static_cast<int64_t>(bytes.size()) * 8 !=
          type.getNumElements() * type.getElementTypeBitWidth())
    return std::nullopt;
  return bytes;
}

FailureOr<SmallVector<jit::HostSymbol>>
execution::takeConstants(ModuleOp module, CompiledModel &model) {
  constexpr size_t kMinBytes = 4096;
  constexpr uint64_t kCacheLine = 64;
  SmallVector<Operation *> ops = jit::collectOps(module);
  for (Operation *op : llvm::reverse(ops))
    if (isa<memref::CollapseShapeOp, memref::ExpandShapeOp,
            memref::GetGlobalOp>(op) &&
        op->use_empty())
      op->erase();
  PassManager manager(module.getContext());
  manager.addPass(createSymbolDCEPass());
  if (failed(manager.run(module)))
    return failure();

  SmallVector<jit::HostSymbol> symbols;
  for (auto global : module.getOps<memref::GlobalOp>()) {
    std::optional<ArrayRef<char>> bytes = getRawElements(global);
    // Any other name might also be that of a function that LLVM calls.
    if (!bytes || bytes->size() < kMinBytes ||
        global.getAlignment() > kCacheLine ||
        !(global.getName().starts_with("__constant_") ||
          global.getName().starts_with("__smem_")))
      continue;
    void *copy = model.constants.Allocate(bytes->size(), kCacheLine);
    llvm::copy(*bytes, static_cast<char *>(copy));
    symbols.push_back({global.getName(), copy});
    global.removeInitialValueAttr();
    global.setPublic();
  }
  return symbols;
}

//===- Unplanned.cpp - Shared memory beside the arena ---------------------===//

#include "smem/Models/Unplanned.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Scratch.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace smem;

/// Stock lowering of a reduction keeps one value for each of 32 warps.
static int64_t getReductionBytes(gpu::AllReduceOp op) {
  constexpr int64_t kMaxWarps = 32;
  std::optional<ElementLayout> element = getElementLayout(op.getType(), op);
  return element ? kMaxWarps * element->size : 0;
}

static int64_t getGlobalBytes(LLVM::GlobalOp global) {
  constexpr unsigned kSharedAddressSpace = 3;
  Type type = global.getGlobalType();
  auto structure = dyn_cast<LLVM::LLVMStructType>(type);
  if (global.getAddrSpace() != kSharedAddressSpace ||
      (structure && structure.isOpaque()) ||
      !(type.isIntOrFloat() || isa<VectorType, DataLayoutTypeInterface>(type)))
    return 0;
  uint64_t bytes =
      DataLayout::closest(global).getTypeSize(type).getKnownMinValue();
  return static_cast<int64_t>(std::min<uint64_t>(bytes, kMaxBytes));
}

static int64_t getLaunchedBytes(Operation *op) {
  auto launch = dyn_cast<gpu::LaunchOp>(op);
  Value size = launch
                   ? launch.getDynamicSharedMemorySize()
                   : cast<gpu::LaunchFuncOp>(op).getDynamicSharedMemorySize();
  return size ? std::clamp<int64_t>(getUpperBound(size).value_or(0), 0,
                                    kMaxBytes)
              : 0;
}

SmallVector<UnplannedMemory, 0>
smem::findUnplannedMemory(Model &model, ArrayRef<Operation *> functions) {
  SmallVector<UnplannedMemory, 0> found;
  if (!isWorkgroupSpace(model.getSpace()))
    return found;
  SymbolTableCollection symbols;
  DenseSet<Operation *> globals;
  for (Operation *function : functions) {
    function->walk([&](Operation *op) {
      if (auto reduction = dyn_cast<gpu::AllReduceOp>(op);
          reduction && getScratch(op).empty())
        found.push_back({op, getReductionBytes(reduction)});
      if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
        if (LLVM::GlobalOp global = address.getGlobal(symbols);
            global && globals.insert(global).second)
          found.push_back({global, getGlobalBytes(global)});
    });
  }
  UnplannedMemory largest{nullptr, 0};
  for (Operation *launch : model.getLaunches(functions.front()))
    if (int64_t bytes = getLaunchedBytes(launch); bytes > largest.bytes)
      largest = {launch, bytes};
  found.push_back(largest);
  llvm::erase_if(found,
                 [](UnplannedMemory memory) { return memory.bytes == 0; });
  return found;
}

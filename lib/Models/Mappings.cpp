//===- Mappings.cpp - Loops that are mapped to blocks or threads ----------===//

#include "smem/Models/Mappings.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinDialect.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace smem;

/// The dialect and the mnemonic, whether or not the dialect is registered.
static std::string getMappingName(Attribute mapping) {
  auto opaque = dyn_cast<OpaqueAttr>(mapping);
  if (!opaque)
    return mapping.getAbstractAttribute().getName().str();
  return (opaque.getDialectNamespace().strref() + "." +
          opaque.getAttrData().split('<').first.trim())
      .str();
}

static MappingLevel getLevelOf(Attribute mapping, Operation *loop) {
  if (isa<gpu::GPUBlockMappingAttr>(mapping))
    return MappingLevel::Blocks;
  if (isa<gpu::GPUThreadMappingAttr>(mapping))
    return MappingLevel::Threads;
  if (auto described = dyn_cast<MappingLevelAttrInterface>(mapping))
    return described.getMappingLevel();
  std::string name = getMappingName(mapping);
  for (Operation *op = loop; op; op = op->getParentOp())
    if (auto levels = op->getAttrOfType<DictionaryAttr>(kMappingLevelsAttr))
      if (auto level = levels.getAs<StringAttr>(name))
        return llvm::StringSwitch<MappingLevel>(level)
            .Case("blocks", MappingLevel::Blocks)
            .Case("threads", MappingLevel::Threads)
            .Default(MappingLevel::Unknown);
  return name == "iree_codegen.workgroup_mapping" ? MappingLevel::Blocks
                                                  : MappingLevel::Unknown;
}

MappingLevel smem::getMappingLevel(Operation *op) {
  auto forall = dyn_cast<scf::ForallOp>(op);
  ArrayAttr mapping = forall ? forall.getMappingAttr() : nullptr;
  if (!mapping || mapping.empty())
    return MappingLevel::Unknown;
  MappingLevel level = getLevelOf(mapping[0], op);
  auto agrees = [&](Attribute other) { return getLevelOf(other, op) == level; };
  return llvm::all_of(mapping, agrees) ? level : MappingLevel::Unknown;
}

static bool isReferredTo(func::FuncOp function) {
  bool found = false;
  if (Operation *table = function->getParentOp())
    walkSymbolTable(table, [&](Operation *op) {
      op->getAttrDictionary().walk([&](SymbolRefAttr name) {
        found |= name.getLeafReference() == function.getSymNameAttr();
      });
    });
  return found;
}

bool smem::isDispatch(const Model &model, Operation *function) {
  auto isShared = [&](Type type) {
    return model.isReference(type) && isWorkgroupSpace(getSpaceOf(type));
  };
  auto takesShared = [&](Operation *op) {
    return llvm::any_of(op->getOperandTypes(), isShared);
  };
  auto mayAccessShared = [&](Operation *op) {
    return isa<CallOpInterface>(op) || model.isLaunch(op) ||
           (takesShared(op) &&
            !isa<memref::DeallocOp, memref::DimOp, ViewLikeOpInterface>(op));
  };
  auto plain = dyn_cast<func::FuncOp>(function);
  if (!plain || !plain.getBody().hasOneBlock() ||
      llvm::any_of(plain.getArgumentTypes(), isShared))
    return false;
  bool usesShared = false;
  for (Operation &op : plain.front()) {
    if (getMappingLevel(&op) == MappingLevel::Blocks)
      usesShared |= containsOp(&op, takesShared);
    else if (containsOp(&op, mayAccessShared))
      return false;
  }
  return usesShared && !isReferredTo(plain);
}

namespace {

/// Upstream asks these questions only of its own mappings.
struct UnregisteredMapping
    : DeviceMappingAttrInterface::ExternalModel<UnregisteredMapping,
                                                OpaqueAttr> {
  static int64_t getMappingId(Attribute) { return 0; }
  static bool isLinearMapping(Attribute) { return false; }
  static int64_t getRelativeIndex(Attribute) { return 0; }
};

} // namespace

void smem::allowUnregisteredMappings(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
    OpaqueAttr::attachInterface<UnregisteredMapping>(*context);
  });
}

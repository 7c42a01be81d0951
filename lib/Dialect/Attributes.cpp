//===- Attributes.cpp - The attributes that record a plan -----------------===//

#include "smem/Dialect/Attributes.h"

#include "smem/Dialect/Copies.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace smem;

static bool isByteCount(int64_t value) {
  return value >= 0 && value <= kMaxBytes;
}

static bool isByteCountAttr(Attribute value) {
  auto integer = dyn_cast<IntegerAttr>(value);
  return integer && integer.getType().isSignlessInteger(64) &&
         isByteCount(integer.getInt());
}

LogicalResult
smem::verifyPlanAttribute(NamedAttribute attribute,
                          function_ref<InFlightDiagnostic()> emitError) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  auto expect = [&](bool holds, StringRef kind) -> LogicalResult {
    if (holds)
      return success();
    return emitError() << "'" << name << "' must be " << kind << ", but is "
                       << value;
  };

  if (llvm::is_contained({kOffsetAttr, kSizeAttr, kPinnedOffsetAttr,
                          kTritonOffsetAttr, kArenaSizeAttr, kLowerBoundAttr,
                          kCapacityAttr, kBufferAttr, kHomeAttr,
                          kWorkspaceAttr},
                         name))
    return expect(isByteCountAttr(value), "an i64 from 0 to 2^40");
  if (name == kOffsetsAttr || name == kSizesAttr) {
    auto table = dyn_cast<DenseI64ArrayAttr>(value);
    return expect(table && llvm::all_of(table.asArrayRef(), isByteCount),
                  "an array<i64> of values from 0 to 2^40");
  }
  if (name == kCarvedAttr) {
    auto origin = dyn_cast<DenseI64ArrayAttr>(value);
    return expect(origin && origin.size() == 2 &&
                      llvm::all_of(origin.asArrayRef(), isByteCount),
                  "an array<i64> of two values from 0 to 2^40");
  }
  if (name == kPlacesAttr) {
    auto table = dyn_cast<DictionaryAttr>(value);
    auto isPlace = [](NamedAttribute entry) {
      return isByteCountAttr(entry.getValue());
    };
    return expect(table && llvm::all_of(table, isPlace),
                  "a dictionary of i64 values from 0 to 2^40");
  }
  if (name == kTargetAttr)
    return expect(isa<StringAttr>(value) || isByteCountAttr(value),
                  "a target's name or an i64 capacity");
  if (name == kNameAttr)
    return expect(isa<StringAttr, ArrayAttr>(value),
                  "a string or an array of them");
  if (name == kMemoryAttr) {
    auto memory = dyn_cast<StringAttr>(value);
    return expect(memory && (memory == "fast" || memory == "slow"),
                  R"("fast" or "slow")");
  }
  if (name == kMappingLevelsAttr) {
    auto table = dyn_cast<DictionaryAttr>(value);
    auto isLevel = [](NamedAttribute entry) {
      auto level = dyn_cast<StringAttr>(entry.getValue());
      return level && (level == "blocks" || level == "threads");
    };
    return expect(table && llvm::all_of(table, isLevel),
                  R"(a dictionary of "blocks" or "threads")");
  }
  if (name == kStagesAttr) {
    auto stages = dyn_cast<IntegerAttr>(value);
    return expect(stages && !stages.getType().isInteger(1) &&
                      stages.getValue().isStrictlyPositive() &&
                      stages.getValue().ule(kMaxStages),
                  "an integer from 1 to 32");
  }
  if (name == kRingsAttr) {
    auto rings = dyn_cast<ArrayAttr>(value);
    return expect(rings && llvm::all_of(rings, llvm::IsaPred<DictionaryAttr>),
                  "an array of dictionaries");
  }
  if (name == kSlowOperandsAttr)
    return expect(isa<DenseI32ArrayAttr>(value), "an array<i32>");
  if (name == kAssignmentAttr)
    return expect(isa<DictionaryAttr>(value), "a dictionary");
  if (llvm::is_contained({kInsertedAttr, kArenaAttr, kLoweredAttr,
                          kConstantAttr, kFirstCallAttr, kSynchronousAttr,
                          kConservativeAttr},
                         name))
    return expect(isa<UnitAttr>(value), "a unit attribute");
  if (name == kSpaceAttr)
    return success();
  return emitError() << "unknown attribute '" << name << "'";
}

LogicalResult
smem::verifyAlignment(int64_t alignment,
                      function_ref<InFlightDiagnostic()> emitError) {
  if (isByteCount(alignment) && llvm::isPowerOf2_64(alignment))
    return success();
  return emitError() << "alignment must be a power of two up to 2^40, but is "
                     << alignment;
}

Attribute smem::getBufferAttr(Value value, StringRef name) {
  if (Operation *op = value.getDefiningOp())
    return op->getDiscardableAttr(name);
  auto argument = cast<BlockArgument>(value);
  auto function =
      dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return function && argument.getArgNumber() < function.getNumArguments()
             ? function.getArgAttr(argument.getArgNumber(), name)
             : nullptr;
}

//===- TensorMemory.cpp - Triton's buffers in tensor memory ---------------===//

#include "TensorMemory.h"

#include "smem/Dialect/Attributes.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

using solver::Half;

LogicalResult triton::checkTensorPlace(Operation *allocation, int64_t columns) {
  auto error = [&] { return emitError(allocation->getLoc()); };
  auto check = [&](StringRef name, StringRef expected,
                   function_ref<bool(int64_t)> isValid) -> LogicalResult {
    std::optional<int64_t> value = getInteger(allocation, name);
    if (!allocation->hasAttr(name) || (value && isValid(*value)))
      return success();
    return error() << "'" << name << "' must be " << expected << ", but is "
                   << allocation->getAttr(name);
  };
  auto isColumn = [](int64_t n) { return n >= 0 && n <= kMaxColumns; };
  bool hasAllLanes = getInteger(allocation, kLanesAttr) == kAllLanes;
  if (failed(check(kColumnAttr, "a multiple of 4 from 0 to 65532",
                   [&](int64_t n) {
                     return isColumn(n) && n % kColumnAlignment == 0;
                   })) ||
      failed(check(kColumnsAttr, "from 0 to 65535", isColumn)) ||
      failed(check(
          kLanesAttr, "64 or 128",
          [](int64_t n) { return n == kAllLanes || n == kAllLanes / 2; })) ||
      failed(check(kRowAttr, hasAllLanes ? "0 with 128 lanes" : "0 or 16",
                   [&](int64_t n) {
                     return n == 0 || (n == kUpperRow && !hasAllLanes);
                   })))
    return failure();
  std::optional<TensorPlace> place = getTensorPlace(allocation);
  if (place && place->column + place->columns > columns)
    return error() << "this buffer ends at column "
                   << place->column + place->columns << ", but '"
                   << kTensorMemorySizeAttr << "' is " << columns;
  return success();
}

std::optional<TensorPlace> triton::getTensorPlace(Operation *allocation) {
  std::optional<int64_t> column = getInteger(allocation, kColumnAttr);
  std::optional<int64_t> row = getInteger(allocation, kRowAttr);
  std::optional<int64_t> columns = getInteger(allocation, kColumnsAttr);
  std::optional<int64_t> lanes = getInteger(allocation, kLanesAttr);
  if (!column || !row || !columns || !lanes)
    return std::nullopt;
  if (lanes == kAllLanes)
    return TensorPlace{*column, *columns};
  return TensorPlace{*column, *columns, row == 0 ? Half::Lower : Half::Upper};
}

TensorPlace triton::getTritonPlace(Operation *allocation) {
  TensorPlace place = *getTensorPlace(allocation);
  if (auto address = getInteger(allocation, kTritonOffsetAttr)) {
    place.column = *address & kMaxColumns;
    if (place.half != Half::Both)
      place.half = *address >> kColumnBits == 0 ? Half::Lower : Half::Upper;
  }
  return place;
}

int64_t triton::roundColumns(int64_t end, int64_t limit) {
  if (end > limit)
    return end;
  auto rounded = static_cast<int64_t>(llvm::PowerOf2Ceil(end));
  return std::min(std::max(rounded, kMinColumns), limit);
}

bool triton::isInTensorMemory(Type type) {
  return isMemDesc(type) &&
         cast<OpaqueType>(type).getTypeData().contains("#ttng.tensor_memory");
}

std::optional<TensorAccess> triton::getStartedAccess(Operation *op) {
  OpKind kind = getKind(op);
  if (kind == OpKind::TensorLoad)
    return TensorAccess::Load;
  if (kind == OpKind::TensorStore ||
      (kind == OpKind::TensorAllocate && op->getNumOperands() != 0))
    return TensorAccess::Store;
  return std::nullopt;
}

// The values of `TensorAccess` are those of Triton's attribute.
static constexpr llvm::StringLiteral kWaitKindAttr = "kind";

std::optional<TensorAccess> triton::getAwaitedAccess(Operation *op) {
  if (getKind(op) != OpKind::TensorWait || op->getNumOperands() != 0 ||
      hasUnknownAttribute(op))
    return std::nullopt;
  for (TensorAccess access : {TensorAccess::Load, TensorAccess::Store})
    if (getInteger(op, kWaitKindAttr) == static_cast<int64_t>(access))
      return access;
  return std::nullopt;
}

Operation *triton::createTensorWait(OpBuilder &builder, Location loc,
                                    TensorAccess access) {
  return createOp(
      builder, loc, "ttng.tmem_wait", {}, {},
      {{kWaitKindAttr, builder.getI32IntegerAttr(static_cast<int>(access))}});
}

/// The groups are A, B, the accumulator, a token, perhaps scales, whether to
/// accumulate, a predicate, mbarriers, and a predicate for each.
std::optional<Accumulation> triton::getAccumulation(Operation *op) {
  if (getKind(op) != OpKind::Tcgen05Mma)
    return std::nullopt;
  SmallVector<ValueRange> groups = getOperandGroups(op);
  if (groups.size() != (isNamed(op, "ttng.tc_gen5_mma") ? 8 : 10))
    return std::nullopt;
  ArrayRef<ValueRange> last = ArrayRef(groups).take_back(4);
  if (groups[2].size() != 1 || last[0].size() != 1 || last[1].size() != 1)
    return std::nullopt;
  return Accumulation{groups[2][0], last[0][0], last[1][0]};
}

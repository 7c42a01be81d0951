//===- Transfers.cpp - Ops that bring global data on chip -----------------===//

#include "Transfers.h"

#include "Divisors.h"
#include "Fills.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/AlignmentAttrInterface.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

//===--- Memory -----------------------------------------------------------===//

int64_t multibuffer::getElementBytes(Value memref) {
  Type element = getMemRefType(memref).getElementType();
  return element.isIntOrFloat() &&
                 llvm::is_contained({8U, 16U, 32U, 64U},
                                    element.getIntOrFloatBitWidth())
             ? element.getIntOrFloatBitWidth() / 8
             : 0;
}

bool multibuffer::hasAdjacentElements(Value memref) {
  return getMemRefType(memref).isLastDimUnitStride();
}

bool multibuffer::isInWorkgroup(Value value) {
  return isa<BaseMemRefType, BufferTypeInterface>(value.getType()) &&
         isWorkgroupSpace(getSpaceOf(value.getType()));
}

/// Whether the host has made `root`, or it is a global of the device.
static bool comesFromOutside(Value root, Operation *user) {
  if (root.getDefiningOp<memref::GetGlobalOp>())
    return true;
  Operation *home = root.getParentBlock()->getParentOp();
  if (auto launch = user->getParentOfType<gpu::LaunchOp>())
    return !launch->isAncestor(home);
  auto function = dyn_cast<FunctionOpInterface>(home);
  return function && llvm::is_contained(function.getArguments().take_front(
                                            function.getArgumentTypes().size()),
                                        root);
}

bool multibuffer::isInGlobalMemory(Value memref) {
  auto getNumber = [](Value value) -> std::optional<int64_t> {
    Attribute space = getSpaceOf(value.getType());
    if (auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space))
      return named.getValue() == gpu::AddressSpace::Global ? 1 : -1;
    if (auto named = dyn_cast_if_present<amdgpu::AddressSpaceAttr>(space))
      return named.getValue() == amdgpu::AddressSpace::FatRawBuffer ? 1 : -1;
    return space ? getConstantIntValue(space) : 0;
  };
  if (!isa<BaseMemRefType>(memref.getType()) || memref.use_empty())
    return false;
  // A pointer of the default space may be to any memory.
  Operation *user = *memref.user_begin();
  Value root = stripViews(memref);
  while (auto promise = root.getDefiningOp<memref::DistinctObjectsOp>())
    root =
        stripViews(promise->getOperand(cast<OpResult>(root).getResultNumber()));
  return getNumber(memref) == 1 ||
         (getNumber(memref) == 0 &&
          (getNumber(root) == 1 ||
           (getNumber(root) == 0 && comesFromOutside(root, user))));
}

OpOperand *multibuffer::getViewed(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<ViewLikeOpInterface, memref::TransposeOp,
                       nvgpu::WarpgroupGenerateDescriptorOp>(op) ||
      !isInWorkgroup(value))
    return nullptr;
  return isInWorkgroup(op->getOperand(0)) ? &op->getOpOperand(0) : nullptr;
}

bool BufferRoot::is(Value other) const {
  auto use = other.getDefiningOp<memref::GetGlobalOp>();
  return value ? other == value : use && use.getNameAttr() == global;
}

bool BufferRoot::holds(Value other) const {
  while (OpOperand *viewed = getViewed(other))
    other = viewed->get();
  return is(other);
}

//===--- Loads and stores -------------------------------------------------===//

Operation *multibuffer::getWithMask(Operation *op) {
  return isa<vector::MaskOp>(op->getParentOp()) ? op->getParentOp() : op;
}

static std::optional<BoxAccess> makeBox(Operation *op, Value memref,
                                        ValueRange operands, Value data,
                                        Value mask = {}, AffineMap map = {}) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  auto vector = dyn_cast<VectorType>(data.getType());
  if (!type || type.getRank() == 0 || !type.isStrided() ||
      getElementBytes(memref) == 0 ||
      (vector && (vector.isScalable() || vector.getRank() == 0)))
    return std::nullopt;
  if (auto masking = dyn_cast<vector::MaskOp>(op->getParentOp()))
    mask = masking.getMask();
  BoxAccess box{getWithMask(op), memref, operands, map, data, mask};
  box.extents.assign(type.getRank(), 1);
  box.mayExceed.assign(type.getRank(), false);
  box.shift.assign(type.getRank(), 0);
  if (vector && vector.getRank() > type.getRank())
    return std::nullopt;
  if (vector)
    llvm::copy(vector.getShape(), box.extents.end() - vector.getRank());
  auto stated = dyn_cast<AlignmentAttrOpInterface>(op);
  box.alignment = std::max<int64_t>(
      getKnownAlignment(memref, operands, map),
      stated ? static_cast<int64_t>(stated.getMaybeAlign().valueOrOne().value())
             : 1);
  return box;
}

static std::optional<BoxAccess> makeBox(VectorTransferOpInterface op) {
  std::optional<BoxAccess> box =
      makeBox(op, op.getBase(), op.getIndices(), op.getVector(), op.getMask());
  if (!box || !op.getPermutationMap().isMinorIdentity())
    return std::nullopt;
  for (unsigned dimension : llvm::seq(op.getTransferRank()))
    box->mayExceed[op.getLeadingShapedRank() + dimension] =
        !op.isDimInBounds(dimension);
  return box;
}

std::optional<BoxAccess> multibuffer::matchStore(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<BoxAccess>>(op)
      .Case<memref::StoreOp, vector::StoreOp>([&](auto store) {
        return makeBox(op, op->getOperand(1), store.getIndices(),
                       store.getValueToStore());
      })
      .Case([&](vector::MaskedStoreOp store) {
        return makeBox(op, store.getBase(), store.getIndices(),
                       store.getValueToStore(), store.getMask());
      })
      .Case([](vector::TransferWriteOp store) { return makeBox(store); })
      .Case([&](affine::AffineWriteOpInterface store) {
        return makeBox(op, store.getMemRef(), store.getMapOperands(),
                       store.getValueToStore(), {}, store.getAffineMap());
      })
      .Default(std::nullopt);
}

static std::optional<BoxAccess> matchLoad(Value data);

/// A kernel that transposes a tile loads a vector, and stores its elements.
static std::optional<BoxAccess> matchElement(vector::ExtractOp op) {
  std::optional<BoxAccess> box = matchLoad(op.getSource());
  ArrayRef<int64_t> position = op.getStaticPosition();
  if (!box || !box->isWhole() || box->data != op.getSource() ||
      isa<VectorType>(op.getType()) ||
      llvm::any_of(position, [](int64_t index) { return index < 0; }))
    return std::nullopt;
  llvm::copy(position, box->shift.end() - position.size());
  llvm::fill(box->extents, 1);
  box->alignment =
      std::min(box->alignment, getStepAlignment(box->memref, box->shift));
  return box;
}

static std::optional<BoxAccess> matchLoad(Value data) {
  Operation *op = data.getDefiningOp();
  if (!op)
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<BoxAccess>>(op)
      .Case<memref::LoadOp, vector::LoadOp>([&](auto load) {
        return makeBox(op, op->getOperand(0), load.getIndices(), data);
      })
      .Case([&](vector::MaskedLoadOp load) {
        return makeBox(op, load.getBase(), load.getIndices(), data,
                       load.getMask());
      })
      .Case([](vector::TransferReadOp load) { return makeBox(load); })
      .Case([&](affine::AffineReadOpInterface load) {
        return makeBox(op, load.getMemRef(), load.getMapOperands(), data, {},
                       load.getAffineMap());
      })
      .Case(
          [](vector::ShapeCastOp cast) { return matchLoad(cast.getSource()); })
      .Case([](vector::MaskOp masking) {
        auto load = dyn_cast_if_present<vector::TransferReadOp>(
            masking.getMaskableOp());
        return load ? makeBox(load) : std::nullopt;
      })
      .Case([](vector::ExtractOp element) { return matchElement(element); })
      .Default(std::nullopt);
}

std::optional<BoxAccess> multibuffer::matchSource(const BoxAccess &store,
                                                  Value data) {
  std::optional<BoxAccess> load = matchLoad(data);
  if (!load || !isInGlobalMemory(load->memref) ||
      !hasAdjacentElements(store.memref))
    return std::nullopt;
  return load;
}

int64_t multibuffer::getCommonRun(const BoxAccess &load,
                                  const BoxAccess &store) {
  return hasAdjacentElements(load.memref)
             ? std::gcd(load.extents.back(), store.extents.back())
             : 1;
}

int64_t multibuffer::getCopyBytes(const BoxAccess &load, const BoxAccess &store,
                                  int64_t alignment) {
  return std::gcd(std::gcd(kMaxCopyBytes, alignment),
                  getCommonRun(load, store) * getElementBytes(store.memref));
}

std::optional<std::pair<Value, Value>>
multibuffer::getAlternatives(Value data) {
  if (auto select = data.getDefiningOp<arith::SelectOp>();
      select && select.getCondition().getType().isInteger(1))
    return std::pair(select.getTrueValue(), select.getFalseValue());
  auto branch = data.getDefiningOp<scf::IfOp>();
  if (!branch)
    return std::nullopt;
  unsigned number = cast<OpResult>(data).getResultNumber();
  return std::pair(branch.thenYield().getOperand(number),
                   branch.elseYield().getOperand(number));
}

//===--- Copies of views --------------------------------------------------===//

std::optional<ViewCopy> multibuffer::matchViewCopy(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!isa<memref::CopyOp, CopyStartOp>(op) &&
      !(structured && linalg::isaCopyOpInterface(structured)))
    return std::nullopt;
  ViewCopy copy{op->getOperand(0), op->getOperand(1)};
  auto from = dyn_cast<MemRefType>(copy.source.getType());
  auto to = dyn_cast<MemRefType>(copy.target.getType());
  if (!from || !to || to.getRank() == 0 || !from.isStrided() ||
      from.getElementType() != to.getElementType() ||
      getElementBytes(copy.target) == 0 || !hasAdjacentElements(copy.target) ||
      !isInGlobalMemory(copy.source))
    return std::nullopt;
  return copy;
}

ViewCopy ViewCopy::getWhole() const {
  return {source.getDefiningOp<memref::SubViewOp>().getSource(),
          target.getDefiningOp<memref::SubViewOp>().getSource()};
}

int64_t ViewCopy::getCopyBytes(int64_t alignment) const {
  int64_t element = getElementBytes(target);
  if (!hasAdjacentElements(source))
    return element;
  int64_t row = getMemRefType(target).getShape().back();
  int64_t widest = std::gcd(kMaxCopyBytes, alignment);
  return ShapedType::isDynamic(row) ? widest : std::gcd(widest, row * element);
}

int64_t ViewCopy::getSourceAlignment() const {
  SmallVector<int64_t> steps(getMemRefType(source).getRank(), 1);
  if (hasAdjacentElements(source))
    steps.back() = 0;
  return std::min(getKnownAlignment(source), getStepAlignment(source, steps));
}

//===--- Loads to LDS -----------------------------------------------------===//

static BoxAccess getWholeBox(Operation *op, Value view) {
  MemRefType type = getMemRefType(view);
  MLIRContext *context = op->getContext();
  SmallVector<AffineExpr> origin(type.getRank(),
                                 getAffineConstantExpr(0, context));
  BoxAccess box{op, view, {}, AffineMap::get(0, 0, origin, context)};
  box.extents.assign(type.getShape().begin(), type.getShape().end());
  box.alignment = getKnownAlignment(view);
  return box;
}

std::optional<RunCopy> multibuffer::matchRunCopy(Operation *op) {
  std::optional<BoxAccess> load, store = matchStore(op);
  if (store) {
    load = matchSource(*store, store->data);
  } else if (std::optional<ViewCopy> copy = matchViewCopy(op);
             copy && getMemRefType(copy->target).hasStaticShape()) {
    load = getWholeBox(op, copy->source);
    store = getWholeBox(op, copy->target);
    load->extents = store->extents;
  }
  if (!load || !load->isWhole() || !store->isWhole() ||
      getCommonRun(*load, *store) != llvm::product_of(store->extents))
    return std::nullopt;
  return RunCopy{*load, *store};
}

/// `divisible` is a multiple of each size that will do.
static int64_t chooseLdsLoad(Value target, int64_t divisible, int64_t widest) {
  for (int64_t bytes : {kMaxCopyBytes, kMinCopyBytes})
    if (bytes <= widest && bytes >= getElementBytes(target) &&
        divisible % bytes == 0)
      return bytes;
  return 0;
}

int64_t multibuffer::getLdsLoadBytes(const RunCopy &copy, int64_t alignment,
                                     int64_t widest) {
  Value target = copy.target.memref;
  return chooseLdsLoad(
      target,
      std::gcd(copy.getNumElements() * getElementBytes(target), alignment),
      widest);
}

int64_t multibuffer::getLdsLoadBytes(const ViewCopy &copy, int64_t alignment,
                                     int64_t widest) {
  MemRefType type = getMemRefType(copy.target);
  if (!type.hasStaticShape())
    return 0;
  int64_t adjacent =
      getElementBytes(copy.target) *
      (type.areTrailingDimsContiguous(type.getRank()) ? type.getNumElements()
                                                      : type.getShape().back());
  if (adjacent % kWaveLanes != 0)
    return 0;
  return chooseLdsLoad(
      copy.target,
      std::gcd(copy.getCopyBytes(alignment), adjacent / kWaveLanes), widest);
}

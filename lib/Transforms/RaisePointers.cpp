//===- RaisePointers.cpp - Make a buffer of an LLVM global ----------------===//

#include "RaisePointers.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace smem;

static constexpr unsigned kSharedPointerSpace = 3;
static constexpr unsigned kMaxPointerDepth = 64;

/// The size of a type that is laid out alike in LLVM and in a memref, or of an
/// array of such.
static std::optional<int64_t> getPlainSize(Type type) {
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type)) {
    std::optional<int64_t> element = getPlainSize(array.getElementType());
    if (!element || llvm::SaturatingMultiply<uint64_t>(
                        *element, array.getNumElements()) > kMaxBytes)
      return std::nullopt;
    return *element * array.getNumElements();
  }
  int64_t lanes = 1;
  if (auto vector = dyn_cast<VectorType>(type);
      vector && vector.getRank() == 1 && !vector.isScalable()) {
    lanes = vector.getNumElements();
    type = vector.getElementType();
  }
  if (!type.isIntOrFloat() || !llvm::isPowerOf2_64(lanes) ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth()))
    return std::nullopt;
  return lanes * (type.getIntOrFloatBitWidth() / 8);
}

/// The bytes that each index of `op` steps over.
static std::optional<SmallVector<int64_t>> getIndexStrides(LLVM::GEPOp op) {
  SmallVector<int64_t> strides;
  for (Type type = op.getElemType(); strides.size() < op.getIndices().size();) {
    std::optional<int64_t> size = type ? getPlainSize(type) : std::nullopt;
    if (!size)
      return std::nullopt;
    strides.push_back(*size);
    auto array = dyn_cast<LLVM::LLVMArrayType>(type);
    type = array ? array.getElementType() : nullptr;
  }
  return strides;
}

template <typename Access>
static bool isPlainAccess(Access op, Type type) {
  return !op.getVolatile_() &&
         op.getOrdering() == LLVM::AtomicOrdering::not_atomic &&
         !isa<LLVM::LLVMArrayType>(type) && getPlainSize(type);
}

/// Whether all that is done with `pointer` can be done with a view.
static bool isOnlyAccessed(Value pointer, unsigned depth) {
  if (depth == kMaxPointerDepth ||
      !isa<LLVM::LLVMPointerType>(pointer.getType()))
    return false;
  auto launch = pointer.getDefiningOp()->getParentOfType<gpu::LaunchOp>();
  return llvm::all_of(pointer.getUsers(), [&](Operation *user) {
    if (user->getParentOfType<gpu::LaunchOp>() != launch)
      return false;
    if (auto load = dyn_cast<LLVM::LoadOp>(user))
      return isPlainAccess(load, load.getType());
    if (auto store = dyn_cast<LLVM::StoreOp>(user))
      return isPlainAccess(store, store.getValue().getType());
    if (auto element = dyn_cast<LLVM::GEPOp>(user))
      return LLVM::bitEnumContainsAll(element.getNoWrapFlags(),
                                      LLVM::GEPNoWrapFlags::inbounds) &&
             getIndexStrides(element) && isOnlyAccessed(element, depth + 1);
    return isa<LLVM::AddrSpaceCastOp>(user) &&
           isOnlyAccessed(user->getResult(0), depth + 1);
  });
}

static bool isOwnSharedGlobal(LLVM::GlobalOp global) {
  Block *initializer = global.getInitializerBlock();
  Attribute value = global.getValueOrNull();
  return global.getAddrSpace() == kSharedPointerSpace &&
         llvm::is_contained({LLVM::Linkage::Internal, LLVM::Linkage::Private},
                            global.getLinkage()) &&
         (!value || isa<LLVM::UndefAttr>(value)) &&
         (!initializer ||
          llvm::all_of(
              *initializer,
              [](Operation &op) {
                return isa<LLVM::UndefOp, LLVM::PoisonOp, LLVM::ReturnOp>(op);
              })) &&
         getPlainSize(global.getGlobalType()).value_or(0) != 0;
}

SmallVector<SmallVector<Value, 1>>
smem::findRaisableGlobals(Linkage &linkage, Operation *kernel) {
  llvm::MapVector<Operation *, SmallVector<Value, 1>> addressesOf;
  for (auto [use, global] : linkage.get(kernel).globals)
    if (auto raw = dyn_cast<LLVM::GlobalOp>(global);
        raw && isOwnSharedGlobal(raw))
      addressesOf[global].push_back(use->getResult(0));

  SmallVector<SmallVector<Value, 1>> found;
  for (auto &[global, addresses] : addressesOf) {
    StringRef name = SymbolTable::getSymbolName(global);
    auto uses = SymbolTable::getSymbolUses(global, global->getParentOp());
    if (uses && llvm::range_size(*uses) == addresses.size() &&
        llvm::all_of(
            addresses,
            [](Value address) { return isOnlyAccessed(address, 0); }) &&
        !containsOp(global->getParentOp(), [&](Operation *op) {
          return getInlineAssembly(op).value_or("").contains(name);
        }))
      found.push_back(addresses);
  }
  return found;
}

/// `shift` plus the bytes by which `op` moves its pointer.
static Value addIndices(OpBuilder &builder, LLVM::GEPOp op, Value shift) {
  Location loc = op.getLoc();
  SmallVector<int64_t> strides = *getIndexStrides(op);
  for (auto [index, stride] : llvm::zip(op.getIndices(), strides)) {
    auto constant = dyn_cast<IntegerAttr>(index);
    Value count =
        constant
            ? arith::ConstantIndexOp::create(builder, loc, constant.getInt())
            : builder.createOrFold<arith::IndexCastOp>(
                  loc, builder.getIndexType(), cast<Value>(index));
    Value step = arith::ConstantIndexOp::create(builder, loc, stride);
    shift = builder.createOrFold<arith::AddIOp>(
        loc, shift, builder.createOrFold<arith::MulIOp>(loc, count, step));
  }
  return shift;
}

/// Replaces the users of `pointer`, which is byte `shift` of `bytes`, and then
/// erases its op.
static void raiseUsers(Value pointer, Value bytes, Value shift) {
  for (Operation *user : llvm::to_vector(pointer.getUsers())) {
    OpBuilder builder(user);
    Location loc = user->getLoc();
    auto makeView = [&](Type element) -> Value {
      auto type =
          MemRefType::get({}, element, AffineMap(),
                          cast<MemRefType>(bytes.getType()).getMemorySpace());
      return memref::ViewOp::create(builder, loc, type, bytes, shift,
                                    ValueRange());
    };
    if (auto load = dyn_cast<LLVM::LoadOp>(user)) {
      auto raised = memref::LoadOp::create(
          builder, loc, makeView(load.getType()), ValueRange());
      raised.setAlignmentAttr(load.getAlignmentAttr());
      load.replaceAllUsesWith(raised.getResult());
      load.erase();
    } else if (auto store = dyn_cast<LLVM::StoreOp>(user)) {
      Value value = store.getValue();
      memref::StoreOp::create(builder, loc, value, makeView(value.getType()),
                              ValueRange())
          .setAlignmentAttr(store.getAlignmentAttr());
      store.erase();
    } else {
      auto element = dyn_cast<LLVM::GEPOp>(user);
      raiseUsers(user->getResult(0), bytes,
                 element ? addIndices(builder, element, shift) : shift);
    }
  }
  pointer.getDefiningOp()->erase();
}

void smem::raisePointers(Operation *kernel, ArrayRef<Value> addresses) {
  auto first = addresses.front().getDefiningOp<LLVM::AddressOfOp>();
  auto global = SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(
      first, first.getGlobalNameAttr());
  auto builder = OpBuilder::atBlockBegin(&kernel->getRegion(0).front());
  auto type = MemRefType::get({*getPlainSize(global.getGlobalType())},
                              builder.getI8Type(), AffineMap(),
                              builder.getI64IntegerAttr(kSharedPointerSpace));
  Value bytes = memref::AllocOp::create(builder, global.getLoc(), type,
                                        global.getAlignmentAttr());
  Value zero = arith::ConstantIndexOp::create(builder, global.getLoc(), 0);
  for (Value address : addresses)
    raiseUsers(address, bytes, zero);
  global.erase();
}

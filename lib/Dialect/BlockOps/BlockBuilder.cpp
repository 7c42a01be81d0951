//===- BlockBuilder.cpp - Code for a whole block --------------------------===//

#include "smem/Dialect/BlockBuilder.h"

#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

#include <map>

using namespace mlir;
using namespace smem;

static constexpr unsigned kWordBits = 32;

TileLayout smem::expandVerified(LayoutAttrInterface layout,
                                ArrayRef<int64_t> tile) {
  return *layout.expand(
      tile, [&] { return emitError(UnknownLoc::get(layout.getContext())); });
}

BlockShape smem::getNeededShape(const TileLayout &layout) {
  BlockShape shape{layout.lanes.getNumInputs(),
                   layout.getThreads().getNumInputs()};
  if (!layout.blocks.empty()) {
    shape.blocks = layout.blocks.getNumInputs();
    shape.hasClusters = true;
  }
  return shape;
}

unsigned smem::getElementBits(Type type, Operation *scope) {
  if (type.isIntOrFloat())
    return type.getIntOrFloatBitWidth();
  return std::clamp<uint64_t>(
      DataLayout::closest(scope).getTypeSizeInBits(type), 8, 64);
}

uint32_t smem::getRunMask(ArrayRef<int64_t> tile, uint32_t held) {
  return (tile.back() - 1) & held & ~(held + 1);
}

bool smem::isPlainArithmetic(Operation *op) {
  auto isBuffer = llvm::IsaPred<BaseMemRefType, BufferTypeInterface>;
  auto check = [&](Operation *nested) {
    return WalkResult(
        success(!isa<BlockOpInterface>(nested) &&
                llvm::none_of(nested->getOperandTypes(), isBuffer) &&
                llvm::none_of(nested->getResultTypes(), isBuffer)));
  };
  return isMemoryEffectFree(op) && !op->walk(check).wasInterrupted();
}

BlockBuilder::BlockBuilder(OpBuilder &builder, Operation *op)
    : ImplicitLocOpBuilder(op->getLoc(), builder), op(op) {
  setInsertionPoint(op);
}

//===--- Numbers ----------------------------------------------------------===//

Value BlockBuilder::getNumber(uint32_t value) {
  return arith::ConstantIntOp::create(*this, static_cast<int32_t>(value),
                                      kWordBits);
}

Value BlockBuilder::toIndex(Value number) {
  return createOrFold<arith::IndexCastUIOp>(getIndexType(), number);
}

/// All bits that move by the same distance share one mask and one shift.
Value BlockBuilder::apply(const LinearMap &map, Value input) {
  std::map<int, uint32_t> masks;
  for (auto [bit, column] : llvm::enumerate(map))
    for (uint32_t image : LinearMap::fromMask(column))
      masks[llvm::countr_zero(image) - static_cast<int>(bit)] |= 1U << bit;
  Value sum;
  for (auto [shift, mask] : masks) {
    Value term = apply<arith::AndIOp>(input, mask);
    if (shift != 0)
      term = shift > 0 ? apply<arith::ShLIOp>(term, shift)
                       : apply<arith::ShRUIOp>(term, -shift);
    sum = sum ? apply<arith::XOrIOp>(sum, term) : term;
  }
  return sum ? sum : getNumber(0);
}

Value BlockBuilder::compare(arith::CmpIPredicate predicate, Value lhs,
                            Value rhs) {
  return createOrFold<arith::CmpIOp>(predicate, lhs, rhs);
}

Value BlockBuilder::hasAny(Value number, uint32_t bits) {
  Value masked = apply<arith::AndIOp>(number, bits);
  return compare(arith::CmpIPredicate::ne, masked, getNumber(0));
}

Tuple BlockBuilder::select(Value condition, const Tuple &yes, const Tuple &no) {
  Tuple chosen;
  for (auto [a, b] : llvm::zip_equal(yes, no))
    chosen.push_back(createOrFold<arith::SelectOp>(condition, a, b));
  return chosen;
}

void BlockBuilder::when(Value condition, function_ref<void()> body) {
  auto branch = scf::IfOp::create(*this, condition);
  InsertionGuard guard(*this);
  setInsertionPoint(branch.thenYield());
  body();
}

void BlockBuilder::unless(Value number, uint32_t bits,
                          function_ref<void()> body) {
  if (bits == 0)
    return body();
  Value masked = apply<arith::AndIOp>(number, bits);
  when(compare(arith::CmpIPredicate::eq, masked, getNumber(0)), body);
}

//===--- Threads ----------------------------------------------------------===//

/// For AMD, `gpu.block_dim` calls a library, so a constant is better.
template <typename Size>
Value BlockBuilder::getSize(gpu::Dimension axis) {
  auto index = static_cast<size_t>(axis);
  std::optional<int64_t> size;
  if (auto launch = op->getParentOfType<gpu::LaunchOp>()) {
    auto [x, y, z] = launch.getBlockSizeOperandValues();
    size = getConstantIntValue(std::array{x, y, z}[index]);
  } else if (auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
             kernel && kernel.getKnownBlockSizeAttr()) {
    size = kernel.getKnownBlockSizeAttr()[index];
  }
  if (!size || !std::is_same_v<Size, gpu::BlockDimOp>)
    return Size::create(*this, axis);
  return arith::ConstantIndexOp::create(*this, *size);
}

template <typename Id, typename Size>
Value BlockBuilder::linearize() {
  Value id = Id::create(*this, gpu::Dimension::z);
  for (gpu::Dimension axis : {gpu::Dimension::y, gpu::Dimension::x}) {
    id = apply<arith::MulIOp>(id, getSize<Size>(axis));
    id = apply<arith::AddIOp>(id, Id::create(*this, axis));
  }
  return arith::IndexCastUIOp::create(*this, getI32Type(), id);
}

Value BlockBuilder::getThread() {
  Value id = linearize<gpu::ThreadIdOp, gpu::BlockDimOp>();
  std::optional<ThreadGroup> group = getThreadGroup(op);
  return group ? apply<arith::SubIOp>(id, group->first) : id;
}

Value BlockBuilder::getNumThreads() {
  Value count = getSize<gpu::BlockDimOp>(gpu::Dimension::x);
  for (gpu::Dimension axis : {gpu::Dimension::y, gpu::Dimension::z})
    count = apply<arith::MulIOp>(count, getSize<gpu::BlockDimOp>(axis));
  return arith::IndexCastUIOp::create(*this, getI32Type(), count);
}

Value BlockBuilder::getHolder(const TileLayout &layout) {
  Value thread = getThread();
  if (layout.blocks.empty())
    return thread;
  Value rank = linearize<gpu::ClusterBlockIdOp, gpu::ClusterDimBlocksOp>();
  return apply<arith::OrIOp>(
      thread, apply<arith::ShLIOp>(rank, layout.getThreads().size()));
}

//===--- Values as words --------------------------------------------------===//

Value BlockBuilder::resize(Value integer, unsigned bits) {
  unsigned has = integer.getType().getIntOrFloatBitWidth();
  if (has == bits)
    return integer;
  Type type = getIntegerType(bits);
  return has < bits ? createOrFold<arith::ExtUIOp>(type, integer)
                    : createOrFold<arith::TruncIOp>(type, integer);
}

Value BlockBuilder::toInteger(Value value) {
  Type type = getIntegerType(getElementBits(value.getType(), op));
  if (isa<LLVM::LLVMPointerType>(value.getType()))
    return LLVM::PtrToIntOp::create(*this, type, value);
  if (value.getType().isIndex())
    return arith::IndexCastOp::create(*this, type, value);
  return value.getType() == type ? value
                                 : arith::BitcastOp::create(*this, type, value);
}

Value BlockBuilder::fromInteger(Value integer, Type type) {
  integer = resize(integer, getElementBits(type, op));
  if (isa<LLVM::LLVMPointerType>(type))
    return LLVM::IntToPtrOp::create(*this, type, integer);
  if (type.isIndex())
    return arith::IndexCastOp::create(*this, type, integer);
  return integer.getType() == type
             ? integer
             : arith::BitcastOp::create(*this, type, integer);
}

namespace {
/// Hands out the places of packed values.
struct Packing {
  struct Place {
    unsigned word;
    unsigned shift;
    bool isWide;
  };

  Place take(unsigned bits) {
    bits = llvm::PowerOf2Ceil(std::max(bits, minBits));
    unsigned start = llvm::alignTo(end, std::min(bits, kWordBits));
    end = start + bits;
    return {start / kWordBits, start % kWordBits, bits > kWordBits};
  }

  unsigned minBits;
  unsigned end = 0;
};
} // namespace

SmallVector<Value> BlockBuilder::pack(ValueRange values, unsigned minBits) {
  SmallVector<Value> words;
  Packing packing{minBits};
  for (Value value : values) {
    Value integer = toInteger(value);
    unsigned bits = integer.getType().getIntOrFloatBitWidth();
    auto [word, shift, isWide] = packing.take(bits);
    Value low = resize(integer, kWordBits);
    if (word < words.size())
      words[word] =
          apply<arith::OrIOp>(words[word], apply<arith::ShLIOp>(low, shift));
    else
      words.push_back(low);
    if (isWide) {
      Value half = arith::ConstantIntOp::create(*this, kWordBits, bits);
      words.push_back(resize(apply<arith::ShRUIOp>(integer, half), kWordBits));
    }
  }
  return words;
}

SmallVector<Value> BlockBuilder::unpack(ValueRange words, TypeRange types,
                                        unsigned minBits) {
  SmallVector<Value> values;
  Packing packing{minBits};
  for (Type type : types) {
    auto [word, shift, isWide] = packing.take(getElementBits(type, op));
    Value integer = words[word];
    if (shift != 0)
      integer = apply<arith::ShRUIOp>(integer, shift);
    if (isWide) {
      Value half = arith::ConstantIntOp::create(*this, kWordBits, 64);
      Value high = apply<arith::ShLIOp>(resize(words[word + 1], 64), half);
      integer = apply<arith::OrIOp>(resize(integer, 64), high);
    }
    values.push_back(fromInteger(integer, type));
  }
  return values;
}

SmallVector<Value> BlockBuilder::shuffle(ValueRange values,
                                         gpu::ShuffleMode mode, Value offset,
                                         Value width) {
  SmallVector<Value> words = pack(values);
  for (Value &word : words)
    word = gpu::ShuffleOp::create(*this, word, offset, width, mode)
               .getShuffleResult();
  return unpack(words, values.getTypes());
}

Tuple BlockBuilder::combine(Region &combiner, const Tuple &lhs,
                            const Tuple &rhs) {
  IRMapping mapping;
  mapping.map(combiner.getArguments().take_front(lhs.size()), lhs);
  mapping.map(combiner.getArguments().drop_front(lhs.size()), rhs);
  for (Operation &nested : combiner.front().without_terminator())
    clone(nested, mapping);
  return llvm::map_to_vector<2>(
      combiner.front().getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

//===--- Memory -----------------------------------------------------------===//

Value BlockBuilder::view(Value scratch, int64_t offset, int64_t bytes,
                         Type type) {
  auto size = static_cast<int64_t>(DataLayout::closest(op).getTypeSize(type));
  auto array =
      MemRefType::get({bytes / size}, type, AffineMap(),
                      cast<MemRefType>(scratch.getType()).getMemorySpace());
  return memref::ViewOp::create(*this, array, scratch,
                                arith::ConstantIndexOp::create(*this, offset),
                                ValueRange());
}

Type BlockBuilder::getUnitType(unsigned bits) {
  if (bits <= kWordBits)
    return getIntegerType(bits);
  return VectorType::get(bits / kWordBits, getI32Type());
}

Value BlockBuilder::toUnit(ValueRange words, unsigned bits) {
  if (bits <= kWordBits)
    return resize(words[0], bits);
  return vector::FromElementsOp::create(*this, getUnitType(bits), words);
}

SmallVector<Value> BlockBuilder::toWords(Value unit) {
  if (isa<VectorType>(unit.getType()))
    return vector::ToElementsOp::create(*this, unit).getResults();
  return {resize(unit, kWordBits)};
}

/// Upstream folds the pointer of a view into that of its source, and loses the
/// shift. So the shifts are added here.
Value BlockBuilder::getAddress(Value memref) {
  Value shift = arith::ConstantIndexOp::create(*this, 0);
  auto type = cast<MemRefType>(memref.getType());
  if (!type.getLayout().isIdentity()) {
    auto size = static_cast<int64_t>(
        DataLayout::closest(op).getTypeSize(type.getElementType()));
    Value offset =
        memref::ExtractStridedMetadataOp::create(*this, memref).getOffset();
    shift = apply<arith::MulIOp>(offset,
                                 arith::ConstantIndexOp::create(*this, size));
  }
  Value root = memref;
  for (Value next = memref;
       auto source = next.getDefiningOp<ViewLikeOpInterface>();) {
    next = source.getViewSource();
    if (auto view = dyn_cast<memref::ViewOp>(*source)) {
      shift = apply<arith::AddIOp>(shift, view.getByteShift());
      root = next;
    }
  }
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(*this, root);
  return arith::IndexCastUIOp::create(*this, getI64Type(),
                                      apply<arith::AddIOp>(base, shift));
}

Value BlockBuilder::getPointer(Value address, Value bytes, unsigned space) {
  return LLVM::IntToPtrOp::create(
      *this, LLVM::LLVMPointerType::get(getContext(), space),
      apply<arith::AddIOp>(address, resize(bytes, 64)));
}

void BlockBuilder::finish(ValueRange results) {
  op->replaceAllUsesWith(results);
  op->erase();
}

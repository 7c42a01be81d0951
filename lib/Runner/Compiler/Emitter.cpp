//===- Emitter.cpp - Build calls of the runtime ---------------------------===//

#include "Compiler/Emitter.h"

#include "smem/Models/Sizes.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr unsigned kRuntimeArguments = 5;
static constexpr llvm::StringLiteral kAtomicMark = "smem.atomic";

Emitter::Emitter(const Launch &launch, Program &program)
    : ImplicitLocOpBuilder(launch.kernel->getLoc(),
                           launch.kernel->getContext()),
      launch(launch), program(program), converter(getContext()) {
  Type word = getI64Type();
  runtimeType = LLVM::LLVMFunctionType::get(
      word, SmallVector<Type>(kRuntimeArguments, word));
  // An address tells its space.
  Attribute flat = getI64IntegerAttr(0);
  converter.addTypeAttributeConversion(
      [flat](BaseMemRefType, Attribute) { return flat; });
  converter.addConversion([word](Type type) -> std::optional<Type> {
    return isHandle(type) ? std::optional(word) : std::nullopt;
  });
}

void Emitter::moveTo(Operation *op) {
  setInsertionPoint(op);
  setLoc(op->getLoc());
}

void Emitter::declareRuntime() {
  LLVM::LLVMFuncOp::create(*this, kRuntimeSymbol, runtimeType);
}

int64_t Emitter::add(Point point) {
  program.points.push_back(std::move(point));
  return program.points.size() - 1;
}

Value Emitter::call(int64_t point, ArrayRef<Value> arguments) {
  SmallVector<Value> words = {getWord(point)};
  for (Value argument : arguments)
    words.push_back(toWord(argument));
  words.resize(kRuntimeArguments, words.front());
  return LLVM::CallOp::create(*this, runtimeType, kRuntimeSymbol, words)
      .getResult();
}

Value Emitter::call(Hook hook, ArrayRef<Value> arguments, int64_t size) {
  return call(add({hook, getLoc(), size}), arguments);
}

void Emitter::commit(Queue queue) {
  Point point{Hook::CommitGroup, getLoc()};
  point.queue = queue;
  call(add(point), {});
}

void Emitter::wait(Queue queue, int64_t remaining) {
  Point point{Hook::WaitForGroups, getLoc()};
  point.queue = queue;
  call(add(point), getWord(remaining));
}

void Emitter::check(Value isWrong, StringRef message) {
  Point point{Hook::Check, getLoc()};
  point.message = message;
  call(add(std::move(point)), isWrong);
}

Value Emitter::getWord(int64_t value) {
  return LLVM::ConstantOp::create(*this, getI64Type(), value);
}

Value Emitter::castTo(Type type, Value value) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(*this, type, value).getResult(0);
}

Value Emitter::toWord(Value value) {
  Type word = getI64Type();
  value = castTo(converter.convertType(value.getType()), value);
  if (isa<LLVM::LLVMPointerType>(value.getType()))
    return LLVM::PtrToIntOp::create(*this, word, value);
  if (auto real = dyn_cast<FloatType>(value.getType()))
    value =
        LLVM::BitcastOp::create(*this, getIntegerType(real.getWidth()), value);
  if (value.getType() == word)
    return value;
  return LLVM::ZExtOp::create(*this, word, value);
}

Value Emitter::fromWord(Value word, Type type) {
  Type lowered = converter.convertType(type);
  // The optimiser must still see which object a pointer is derived from.
  if (auto cast = word.getDefiningOp<LLVM::PtrToIntOp>();
      cast && cast.getArg().getType() == lowered)
    return cast.getArg();
  if (isa<LLVM::LLVMPointerType>(lowered))
    return LLVM::IntToPtrOp::create(*this, lowered, word);
  Type bits = getIntegerType(lowered.getIntOrFloatBitWidth());
  if (bits != word.getType())
    word = LLVM::TruncOp::create(*this, bits, word);
  if (bits != lowered)
    word = LLVM::BitcastOp::create(*this, lowered, word);
  return castTo(type, word);
}

Value Emitter::resolve(const NamedObject &object) {
  return object.point ? call(*object.point, getWord(object.bytes))
                      : getWord(object.address);
}

Value Emitter::getObject(const llvm::Twine &name, const NamedObject &object) {
  if (!launch.isOptimized)
    return resolve(object);
  StringAttr symbol = getStringAttr(name);
  if (objects.insert({symbol, object}).second) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(getInsertionBlock()
                                 ->getParent()
                                 ->getParentOfType<ModuleOp>()
                                 .getBody());
    LLVM::GlobalOp::create(*this,
                           LLVM::LLVMArrayType::get(getI8Type(), object.bytes),
                           /*isConstant=*/false, LLVM::Linkage::External,
                           symbol, Attribute(), object.alignment);
  }
  return toWord(LLVM::AddressOfOp::create(
      *this, LLVM::LLVMPointerType::get(getContext()), symbol.getValue()));
}

Value Emitter::makeMemRef(MemRefType type, Value address, Value offset,
                          ArrayRef<Value> sizes, ArrayRef<Value> strides) {
  Location here = getLoc();
  Value pointer = fromWord(address, LLVM::LLVMPointerType::get(getContext()));
  auto memref =
      MemRefDescriptor::poison(*this, here, converter.convertType(type));
  memref.setAllocatedPtr(*this, here, pointer);
  memref.setAlignedPtr(*this, here, pointer);
  memref.setOffset(*this, here, offset);
  for (unsigned i = 0; i < sizes.size(); ++i) {
    memref.setSize(*this, here, i, sizes[i]);
    memref.setStride(*this, here, i, strides[i]);
  }
  return castTo(type, memref);
}

FailureOr<Value> Emitter::addArray(MemRefType type, Program::Global array) {
  arrayBytes += array.array.bytes.size();
  if (arrayBytes > kMaxArrayBytes)
    return mlir::emitError(array.loc,
                           "the arguments and globals are over the limit of "
                           "1 GiB");
  program.arrays.push_back(std::move(array));
  return getArray(type, program.arrays.size() - 1);
}

Value Emitter::getArray(MemRefType type, size_t index) {
  const Array &array = program.arrays[index].array;
  auto toWords = [&](ArrayRef<int64_t> values) {
    return llvm::map_to_vector(values, [&](int64_t n) { return getWord(n); });
  };
  NamedObject object{static_cast<int64_t>(array.bytes.size())};
  object.address = getBaseAddress(index + 1);
  return makeMemRef(type, getObject("smem.array." + llvm::Twine(index), object),
                    getWord(array.offset), toWords(array.shape),
                    toWords(array.strides));
}

Value Emitter::getAddress(Value memref, ValueRange indices) {
  auto type = cast<MemRefType>(memref.getType());
  SmallVector<Value> words =
      llvm::map_to_vector(indices, [&](Value index) { return toWord(index); });
  return toWord(LLVM::getStridedElementPtr(
      *this, getLoc(), converter, type,
      castTo(converter.convertType(type), memref), words));
}

int64_t Emitter::getElementSize(Type memref) {
  return getElementLayout(cast<MemRefType>(memref).getElementType(),
                          getInsertionBlock()->getParentOp())
      ->size;
}

bool runner::isHandle(Type type) {
  using namespace nvgpu;
  return isa<DeviceAsyncTokenType, MBarrierGroupType, MBarrierTokenType,
             TensorMapDescriptorType, WarpgroupAccumulatorType,
             WarpgroupMatrixDescriptorType>(type);
}

Location runner::markAtomic(Location loc) {
  return FusedLoc::get(loc.getContext(), {loc},
                       StringAttr::get(loc.getContext(), kAtomicMark));
}

bool runner::isAtomic(Location loc) {
  auto fused = dyn_cast<FusedLocWith<StringAttr>>(loc);
  return fused && fused.getMetadata() == kAtomicMark;
}

void runner::replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

SmallVector<Value> runner::inlineBody(Operation *op, Block &body) {
  SmallVector<Value> results(body.getTerminator()->getOperands());
  body.getTerminator()->erase();
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         body.getOperations());
  return results;
}

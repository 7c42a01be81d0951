//===- Arguments.cpp - The values that a kernel is given ------------------===//

#include "Compiler/Compiler.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;
using llvm::createStringError;

static constexpr int64_t kDefaultExtent = 256;

static llvm::Expected<Array> makeArray(MemRefType type, StringRef text,
                                       uint64_t seed) {
  if (text.ends_with(".npy"))
    return readNpy(text, type);
  SmallVector<int64_t> shape;
  if (text.empty()) {
    for (int64_t extent : type.getShape())
      shape.push_back(ShapedType::isDynamic(extent) ? kDefaultExtent : extent);
  } else {
    for (StringRef extent : llvm::split(text, 'x'))
      if (extent.getAsInteger(10, shape.emplace_back()))
        return createStringError("expected a .npy file or a shape such as 4x8");
  }
  llvm::Expected<Array> array = Array::create(type, shape);
  if (array)
    array->fill(seed);
  return array;
}

static llvm::Expected<TypedAttr> parseInteger(Type type, StringRef text) {
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  if (width == 1 && (text == "true" || text == "false"))
    return IntegerAttr::get(type, APInt(1, text == "true"));
  bool isNegative = text.consume_front("-");
  APInt value;
  if (text.getAsInteger(10, value))
    return createStringError("expected an integer");
  value = value.zext(std::max(value.getBitWidth(), width) + 1);
  if (isNegative)
    value.negate();
  if (isNegative ? !value.isSignedIntN(width) : !value.isIntN(width))
    return createStringError("the value is out of range");
  return IntegerAttr::get(type, value.trunc(width));
}

static llvm::Expected<TypedAttr> makeScalar(Type type, StringRef text) {
  if (text.empty())
    text = type.isInteger(1) ? "true" : "3";
  if (type.isSignlessIntOrIndex())
    return parseInteger(type, text);
  if (!isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type))
    return createStringError(
        "only numbers, memrefs and the tensor maps of a launch can be passed");
  double value = 0;
  if (text.getAsDouble(value))
    return createStringError("expected a number");
  return FloatAttr::get(type, value);
}

Value runner::getPassed(const Launch &launch, Value parameter,
                        unsigned position) {
  auto call = dyn_cast_if_present<gpu::LaunchFuncOp>(launch.launcher);
  return call && position < call.getNumKernelOperands()
             ? call.getKernelOperand(position)
             : parameter;
}

Value runner::findMappedTensor(Value parameter) {
  if (auto cast = parameter.getDefiningOp<UnrealizedConversionCastOp>();
      cast && cast.getNumOperands() == 1)
    parameter = cast.getOperand(0);
  auto create = parameter.getDefiningOp<nvgpu::TmaCreateDescriptorOp>();
  auto cast =
      create ? create.getTensor().getDefiningOp<memref::CastOp>() : nullptr;
  return cast && isa<MemRefType>(cast.getSource().getType()) ? cast.getSource()
                                                             : Value();
}

static FailureOr<Value> makeArgument(Emitter &emitter, Value parameter,
                                     Type wanted, unsigned position,
                                     const RunOptions &options) {
  auto given = options.arguments.find(position);
  StringRef text;
  if (given != options.arguments.end())
    text = given->second;
  auto number = options.numbers.find(position);
  if (number != options.numbers.end())
    text = number->second;
  auto refuse = [&](llvm::Error error) -> LogicalResult {
    InFlightDiagnostic report = emitError(parameter.getLoc());
    report << "cannot make argument " << position << " of type " << wanted;
    if (!text.empty())
      report << " from '" << text << "'";
    return report << ": " << llvm::toString(std::move(error));
  };

  auto npy = options.arrays.find(position);
  bool isArray = npy != options.arrays.end();
  if (auto type = dyn_cast<MemRefType>(wanted)) {
    if (number != options.numbers.end())
      return refuse(createStringError("a number was given"));
    if (isWorkgroupSpace(type.getMemorySpace()))
      return refuse(createStringError("a launch cannot pass workgroup memory"));
    // What a workspace holds is no result.
    auto bytesPerBlock = dyn_cast_if_present<IntegerAttr>(
        getBufferAttr(parameter, kWorkspaceAttr));
    std::string size =
        bytesPerBlock
            ? std::to_string(llvm::SaturatingMultiply(
                  bytesPerBlock.getValue().getLimitedValue(),
                  static_cast<uint64_t>(emitter.launch.getNumBlocks())))
            : "";
    text = text.empty() ? StringRef(size) : text;
    // Each argument has a stream of its own, whatever the others are.
    llvm::Expected<Array> array =
        isArray ? decodeNpy(npy->second, type)
                : makeArray(type, text, options.seed * 1009 + position);
    if (!array)
      return refuse(array.takeError());
    return emitter.addArray(
        type, {std::move(*array), parameter.getLoc(),
               bytesPerBlock ? std::nullopt : std::optional(position)});
  }
  if (isArray)
    return refuse(createStringError("an array was given"));
  TypedAttr constant;
  if (text.empty() && wanted.isSignlessIntOrIndexOrFloat())
    matchPattern(getPassed(emitter.launch, parameter, position),
                 m_Constant(&constant));
  llvm::Expected<TypedAttr> scalar =
      constant ? constant : makeScalar(wanted, text);
  if (!scalar)
    return refuse(scalar.takeError());
  // Behind a freeze it is no constant, so nothing that it guards is folded away
  // or found invalid.
  Value value = arith::ConstantOp::create(emitter, *scalar);
  if (emitter.launch.isOptimized &&
      (wanted.isIndex() || wanted.getIntOrFloatBitWidth() <= 64))
    return emitter.fromWord(emitter.call(Hook::Hide, value), wanted);
  if (!value.getType().isIndex())
    return LLVM::FreezeOp::create(emitter, value).getResult();
  return emitter.fromWord(
      LLVM::FreezeOp::create(emitter, emitter.toWord(value)), value.getType());
}

static void defineTensorMap(Emitter &emitter, int64_t number, Value tensor) {
  auto layout = memref::ExtractStridedMetadataOp::create(emitter, tensor);
  for (auto [extent, stride] :
       llvm::zip(layout.getSizes(), layout.getStrides()))
    emitter.call(Hook::PushDimension, {extent, stride});
  emitter.call(Hook::DefineTensorMap,
               {emitter.getWord(number), emitter.getAddress(tensor)},
               emitter.getElementSize(tensor.getType()));
}

LogicalResult runner::makeArguments(Emitter &emitter, ValueRange parameters,
                                    ArrayRef<Operation *> hostOps,
                                    const RunOptions &options,
                                    IRMapping &mapping) {
  for (const auto &[position, text] :
       llvm::concat<const std::pair<const unsigned, std::string>>(
           options.arguments, options.arrays, options.numbers))
    if (position >= parameters.size())
      return emitError(emitter.launch.kernel->getLoc())
             << "there is no argument " << position << ": the kernel has "
             << parameters.size();
  SmallVector<std::pair<unsigned, Value>> tensors;
  for (auto [position, parameter] : llvm::enumerate(parameters)) {
    Type type = parameter.getType();
    Value passed = getPassed(emitter.launch, parameter, position);
    if (isa<LLVM::LLVMPointerType, nvgpu::TensorMapDescriptorType>(type))
      if (Value tensor = findMappedTensor(passed)) {
        tensors.emplace_back(position, tensor);
        Value number = emitter.getWord(static_cast<int64_t>(position) + 1);
        mapping.map(parameter, emitter.fromWord(number, type));
        continue;
      }
    FailureOr<Value> value =
        makeArgument(emitter, parameter, type, position, options);
    if (failed(value))
      return failure();
    mapping.map(parameter, *value);
    mapping.map(passed, *value);
  }
  for (Operation *op : hostOps)
    emitter.clone(*op, mapping);

  for (auto [position, tensor] : tensors) {
    // If the kernel cannot reach the memref otherwise, the map stands for it.
    if (!mapping.contains(tensor)) {
      FailureOr<Value> value = makeArgument(
          emitter, parameters[position], tensor.getType(), position, options);
      if (failed(value))
        return failure();
      mapping.map(tensor, *value);
    } else if (options.arguments.count(position) ||
               options.arrays.count(position) ||
               options.numbers.count(position)) {
      return emitError(parameters[position].getLoc())
             << "argument " << position
             << " is a tensor map of memory that another argument has; give "
                "the data to that one";
    }
    defineTensorMap(emitter, position + 1, mapping.lookup(tensor));
  }
  return success();
}

//===- Module.cpp - Compile a host function -------------------------------===//

#include "Constants.h"

#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Jit/Lowering.h"
#include "smem/Models/Linkage.h"

#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CrashRecoveryContext.h"

using namespace mlir;
using namespace smem;
using namespace smem::execution;
using namespace smem::jit;

static constexpr llvm::StringLiteral kEntry = "__smem_entry";

static std::optional<ElementType> getElementType(Type type) {
  using E = ElementType;
  Builder builder(type.getContext());
  const std::pair<Type, E> known[] = {
      {builder.getI1Type(), E::I1},
      {builder.getI8Type(), E::I8},
      {builder.getI16Type(), E::I16},
      {builder.getI32Type(), E::I32},
      {builder.getI64Type(), E::I64},
      {builder.getIndexType(), E::I64},
      {builder.getF16Type(), E::F16},
      {builder.getBF16Type(), E::BF16},
      {builder.getF32Type(), E::F32},
      {builder.getF64Type(), E::F64},
      {builder.getIntegerType(8, false), E::U8},
      {builder.getIntegerType(16, false), E::U16},
      {builder.getIntegerType(32, false), E::U32},
      {builder.getIntegerType(64, false), E::U64}};
  if (type.isSignedInteger())
    type = builder.getIntegerType(type.getIntOrFloatBitWidth());
  for (auto [candidate, element] : known)
    if (type == candidate)
      return element;
  return std::nullopt;
}

static FailureOr<Parameter> describe(Type type, Location loc) {
  auto memref = dyn_cast<MemRefType>(type);
  std::optional<ElementType> element =
      getElementType(memref ? memref.getElementType() : type);
  if (!element || (memref && !memref.isStrided()))
    return emitError(loc) << "the runtime cannot pass a value of type " << type;
  Parameter parameter{"", *element, !memref};
  if (memref) {
    auto [strides, offset] = memref.getStridesAndOffset();
    parameter.shape.assign(memref.getShape().begin(), memref.getShape().end());
    parameter.offset = offset;
    // A packed layout says more than its dynamic strides do.
    if (!memref.getLayout().isIdentity())
      parameter.strides.assign(strides);
  }
  return parameter;
}

/// From `smem.name`, a named location, or `%name` in the source.
static std::string getName(BlockArgument argument, ArrayRef<StringRef> lines) {
  if (auto name =
          dyn_cast_if_present<StringAttr>(getBufferAttr(argument, kNameAttr)))
    return name.str();
  if (auto named = argument.getLoc()->findInstanceOf<NameLoc>())
    return named.getName().str();
  auto place = dyn_cast<FileLineColLoc>(argument.getLoc());
  StringRef text =
      place && place.getLine() - 1 < lines.size()
          ? lines[place.getLine() - 1].substr(place.getColumn() - 1)
          : "";
  if (text.consume_front("%"))
    return text.take_until([](char c) { return c == ':' || llvm::isSpace(c); })
        .str();
  return "arg" + std::to_string(argument.getArgNumber());
}

static func::FuncOp findFunction(ModuleOp module, StringRef name) {
  auto offered = llvm::to_vector(llvm::make_filter_range(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp f) { return f.isPublic() && !f.isExternal(); }));
  if (name.empty() && offered.size() == 1)
    return offered.front();
  for (func::FuncOp function : offered)
    if (function.getName() == (name.empty() ? "main" : name))
      return function;
  InFlightDiagnostic error = emitError(module.getLoc());
  error << "there is no public function '" << (name.empty() ? "main" : name)
        << "'";
  for (func::FuncOp function : offered)
    error.attachNote(function.getLoc())
        << "there is '" << function.getName() << "'";
  return nullptr;
}

/// A function of its own, which nothing calls, can take the slabs. All else is
/// then private, and goes unless that needs it.
static LogicalResult addEntry(ModuleOp module, func::FuncOp function) {
  for (Operation &op : *module.getBody()) {
    auto symbol = dyn_cast<SymbolOpInterface>(op);
    if (symbol && symbol.getName().starts_with("__smem_"))
      return op.emitError("names that start with '__smem_' are reserved");
    if (isa<func::FuncOp, memref::GlobalOp>(op))
      symbol.setPrivate();
  }
  for (unsigned position = 0; position < function.getNumArguments(); ++position)
    if (function.getArgAttr(position, kSlabAttr))
      return function.emitError(
          "this function is planned already; give the runtime its source");
  func::FuncOp entry = function.clone();
  entry.setName(kEntry);
  entry.setPublic();
  module.push_back(entry);
  return success();
}

static LogicalResult checkSelfContained(ModuleOp module) {
  for (auto global : module.getOps<memref::GlobalOp>())
    if (!global.getConstant() || global.isExternal())
      return global.emitError(
          "threads share a compiled module, so its globals must be constants");
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isExternal())
      return function.emitError(
          "the runtime cannot call a function with no body");
  return failure(module
                     .walk([](linalg::SoftmaxOp op) -> WalkResult {
                       return jit::emitCannotRun(op)
                              << " on memrefs: give the runtime this function "
                                 "before it is bufferized";
                     })
                     .wasInterrupted());
}

static LogicalResult bufferize(ModuleOp module, const StaticOptions &options) {
  addStepAndAffineChecks(module);
  PassManager manager(module.getContext());
  manager.addPass(createSymbolDCEPass());
  host::TensorOptions tensors{options.fuses,
                              options.rewrites && !options.usesHeap};
  return success(succeeded(manager.run(module)) &&
                 succeeded(host::bufferize(module, tensors, options)) &&
                 succeeded(checkSelfContained(module)) &&
                 succeeded(host::inlineCalls(module)));
}

/// Whether the function can take it that no other argument changes this one.
static bool isDeclaredDistinct(func::FuncOp entry, unsigned position) {
  // Each argument that was a tensor has the second attribute.
  return entry.getArgAttr(position, "llvm.noalias") ||
         entry.getArgAttr(
             position, bufferization::BufferizationDialect::kWritableAttrName);
}

static LogicalResult describeSignature(func::FuncOp entry, StringRef text,
                                       CompiledModel &model) {
  FailureOr<std::vector<host::ArgumentUse>> uses =
      host::findArgumentUses(entry);
  if (failed(uses))
    return failure();
  SmallVector<StringRef> lines;
  text.split(lines, '\n');
  for (BlockArgument argument : entry.getArguments()) {
    FailureOr<Parameter> parameter =
        describe(argument.getType(), argument.getLoc());
    if (failed(parameter))
      return failure();
    parameter->name = getName(argument, lines);
    unsigned position = argument.getArgNumber();
    parameter->isWritten = (*uses)[position].isWritten;
    for (auto [read, op] : (*uses)[position].laterReads)
      if (!isDeclaredDistinct(entry, read) &&
          !isDeclaredDistinct(entry, position))
        model.laterReads.push_back(
            {read, position, describeLocation(op->getLoc())});
    model.arguments.push_back(std::move(*parameter));
  }
  for (Type type : entry.getResultTypes()) {
    FailureOr<Parameter> parameter = describe(type, entry.getLoc());
    if (failed(parameter))
      return failure();
    model.results.push_back(std::move(*parameter));
  }
  return success();
}

/// Upstream's deallocation refuses loops of blocks, and would free a buffer
/// that is still in use through its address or through memory.
static bool suitsStockDeallocation(ModuleOp module) {
  return !containsOp(module, [](Operation *op) {
    auto store = dyn_cast<memref::StoreOp>(op);
    return op->getNumSuccessors() != 0 ||
           isa<memref::ExtractAlignedPointerAsIndexOp>(op) ||
           (store && isa<BaseMemRefType>(store.getValue().getType()));
  });
}

static LogicalResult useHeap(ModuleOp module) {
  runTasksInOrder(module);
  dropMemorySpaces(module);
  if (!suitsStockDeallocation(module))
    return host::addDeallocations(module);
  module.walk([](memref::DeallocOp free) { free.erase(); });
  PassManager manager(module.getContext());
  bufferization::buildBufferDeallocationPipeline(manager, {});
  manager.addPass(createConvertBufferizationToMemRefPass());
  return manager.run(module);
}

static LogicalResult useSlabs(ModuleOp module, const StaticOptions &options,
                              CompiledModel &model) {
  FailureOr<std::vector<host::FunctionPlan>> plans =
      host::plan(module, options);
  if (failed(plans))
    return failure();
  for (host::FunctionPlan &plan : *plans)
    if (plan.function.getName() == kEntry)
      model.slabs = std::move(plan.slabs);
  bool hasTasks = containsOp(module, llvm::IsaPred<async::ExecuteOp>);
  runTasksInOrder(module);
  dropMemorySpaces(module);
  // Only now is it known when the tasks are done with their buffers.
  return hasTasks ? host::addDeallocations(module) : success();
}

static LogicalResult addChecks(ModuleOp module) {
  if (failed(lowerAffine(module)))
    return failure();
  addDivisionChecks(module);
  addAccessChecks(module);
  addShapeChecks(module);
  addMemoryChecks(module);
  return lowerUnsupportedOps(module);
}

static LogicalResult compileModel(ModuleOp source, const StaticOptions &options,
                                  StringRef text, CompiledModel &model) {
  OwningOpRef<ModuleOp> module = source.clone();
  func::FuncOp function = findFunction(*module, options.function);
  if (!function)
    return failure();
  model.name = function.getName();
  if (failed(addEntry(*module, function)) ||
      failed(bufferize(*module, options)))
    return failure();
  dropPromises(*module);
  if (failed(describeSignature(module->lookupSymbol<func::FuncOp>(kEntry), text,
                               model)))
    return failure();
  boundStack(*module);
  addSizeChecks(*module);
  if (failed(options.usesHeap ? useHeap(*module)
                              : useSlabs(*module, options, model)) ||
      failed(addChecks(*module)))
    return failure();
  outlineOps(*module, module->lookupSymbol<func::FuncOp>(kEntry),
             options.checksOverlap, model);
  FailureOr<SmallVector<HostSymbol>> constants = takeConstants(*module, model);
  divideIntoSegments(module->lookupSymbol<func::FuncOp>(kEntry));
  replaceAssertions(*module, model);
  if (failed(constants) || failed(verify(*module)) ||
      failed(expandLinalg(*module)))
    return failure();
  expandAffineAndVectors(*module);
  LLVMTypeConverter converter(module->getContext());
  if (failed(convertToLLVM(converter, *module)))
    return failure();
  markFailureAsFinal(*module);

  std::string overflow = ("_mlir_ciface_" + host::kOverflowSymbol).str();
  SmallVector<HostSymbol> symbols = {
      {hooks::kTick, reinterpret_cast<void *>(&hooks::tick)},
      {hooks::kFail, reinterpret_cast<void *>(&hooks::failCheck)},
      {hooks::kHasStack, reinterpret_cast<void *>(&hooks::hasStack)},
      {overflow, reinterpret_cast<void *>(&hooks::overflow)},
      {"malloc", reinterpret_cast<void *>(&hooks::allocate)},
      {"calloc", reinterpret_cast<void *>(&hooks::allocateZeros)},
      {"free", reinterpret_cast<void *>(&hooks::release)}};
  llvm::append_range(symbols, *constants);
  FailureOr<CompiledCode> code =
      compileOptimized(*module, kEntry, kOpPrefix, symbols);
  if (failed(code))
    return failure();
  model.engine = std::move(code->engine);
  model.entry = code->entry;
  return success();
}

StaticModule::StaticModule() : model(std::make_unique<CompiledModel>()) {}
StaticModule::~StaticModule() = default;

ArrayRef<Parameter> StaticModule::getArguments() const {
  return model->arguments;
}
ArrayRef<Parameter> StaticModule::getResults() const { return model->results; }

std::shared_ptr<const StaticModule>
StaticModule::compile(ModuleOp module, const StaticOptions &options,
                      StringRef text) {
  MLIRContext *context = module.getContext();
  DialectRegistry registry;
  host::insertDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  context->appendDialectRegistry(registry);
  loadDialects(context);
  context->loadDialect<bufferization::BufferizationDialect>();

  std::shared_ptr<StaticModule> result(new StaticModule);
  LogicalResult outcome = failure();
  if (!llvm::CrashRecoveryContext().RunSafely([&] {
        outcome = compileModel(module, options, text, *result->model);
      }))
    emitError(module.getLoc(), "compiling this module crashed");
  return succeeded(outcome) ? result : nullptr;
}

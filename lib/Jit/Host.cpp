//===- Host.cpp - Compile for the CPU that we run on ----------------------===//

#include "smem/Jit/Host.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/bit.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/TargetSelect.h"

#include <cmath>
#include <mutex>

using namespace mlir;
using namespace smem;
using namespace smem::jit;

// LLVM calls functions to round to 16 bits, which older versions of libgcc
// lack. Their result is in the low bits of the register that returns a float.

static float roundFloatToBF16(float value) {
  auto bits = llvm::bit_cast<uint32_t>(value);
  constexpr uint32_t kQuiet = 0x400000;
  bits = std::isnan(value) ? bits | kQuiet : bits + 0x7fff + (bits >> 16 & 1);
  return llvm::bit_cast<float>(bits >> 16);
}

template <const llvm::fltSemantics &(*Semantics)()>
static float roundDouble(double value) {
  llvm::APFloat number(value);
  bool isInexact = false;
  number.convert(Semantics(), llvm::APFloat::rmNearestTiesToEven, &isInexact);
  return llvm::bit_cast<float>(
      static_cast<uint32_t>(number.bitcastToAPInt().getZExtValue()));
}

llvm::Expected<llvm::orc::JITTargetMachineBuilder>
jit::describeHost(llvm::CodeGenOptLevel level) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // Compiled code may call libgcc, which Python does not make visible.
    llvm::sys::DynamicLibrary::LoadLibraryPermanently("libgcc_s.so.1");
  });
  auto builder = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!builder)
    return builder.takeError();
  // With AVX-512, LLVM 22 drops the truncation of a loaded vector whose
  // elements are put together again.
  if (builder->getTargetTriple().isX86())
    builder->getFeatures().AddFeature("avx512f", /*Enable=*/false);
  builder->setCodeGenOptLevel(level);
  return builder;
}

llvm::orc::SymbolMap jit::getSymbols(llvm::orc::MangleAndInterner mangle,
                                     ArrayRef<HostSymbol> symbols) {
  using llvm::orc::ExecutorSymbolDef;
  llvm::orc::SymbolMap all = {
      {mangle("__truncsfbf2"), ExecutorSymbolDef::fromPtr(&roundFloatToBF16)},
      {mangle("__truncdfhf2"),
       ExecutorSymbolDef::fromPtr(&roundDouble<llvm::APFloat::IEEEhalf>)},
      {mangle("__truncdfbf2"),
       ExecutorSymbolDef::fromPtr(&roundDouble<llvm::APFloat::BFloat>)}};
  for (auto [name, address] : symbols)
    all[mangle(name)] = ExecutorSymbolDef::fromPtr(address);
  return all;
}

/// Unrolling a whole nest makes blocks that take LLVM seconds to schedule.
static void keepOuterLoops(llvm::Function &function) {
  if (function.isDeclaration())
    return;
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop *loop : loops.getLoopsInPreorder())
    if (!loop->isInnermost())
      loop->setLoopAlreadyUnrolled();
}

/// The engine has given every function a wrapper, and only one is called.
static void keepOnly(llvm::Module &module, StringRef entry, StringRef kept) {
  std::string wrapper = ("_mlir_" + entry).str();
  for (llvm::Function &function : module) {
    if (!function.isDeclaration() && function.getName() != wrapper)
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (function.getName().starts_with(kept)) {
      function.addFnAttr(llvm::Attribute::NoInline);
      keepOuterLoops(function);
    }
  }
}

FailureOr<CompiledCode> jit::compileOptimized(ModuleOp module, StringRef entry,
                                              StringRef kept,
                                              ArrayRef<HostSymbol> symbols) {
  auto refuse = [&](llvm::Error error) -> LogicalResult {
    return emitError(module.getLoc()) << "cannot compile this module: "
                                      << llvm::toString(std::move(error));
  };
  auto builder = describeHost(llvm::CodeGenOptLevel::Default);
  if (!builder)
    return refuse(builder.takeError());
  auto host = builder->createTargetMachine();
  if (!host)
    return refuse(host.takeError());
  auto optimize =
      makeOptimizingTransformer(/*optLevel=*/3, /*sizeLevel=*/0, host->get());
  auto transform = [&](llvm::Module *lowered) {
    keepOnly(*lowered, entry, kept);
    return optimize(lowered);
  };
  ExecutionEngineOptions options;
  options.transformer = transform;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;
  auto engine = ExecutionEngine::create(module, options, std::move(*host));
  if (!engine)
    return refuse(engine.takeError());
  (*engine)->registerSymbols([&](llvm::orc::MangleAndInterner mangle) {
    return getSymbols(mangle, symbols);
  });
  auto function = (*engine)->lookupPacked(entry);
  if (!function)
    return refuse(function.takeError());
  return CompiledCode{std::move(*engine), *function};
}

//===- Linkage.cpp - What functions reach through symbols -----------------===//

#include "smem/Models/Linkage.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;

void smem::walkOwnOps(const Model &model, Operation *function,
                      function_ref<void(Operation *)> visit) {
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != function && model.isFunction(op))
      return WalkResult::skip();
    visit(op);
    return WalkResult::advance();
  });
}

void smem::walkSymbolTable(Operation *table,
                           function_ref<void(Operation *)> visit) {
  table->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != table && op->hasTrait<OpTrait::SymbolTable>())
      return WalkResult::skip();
    visit(op);
    return WalkResult::advance();
  });
}

bool smem::containsOp(Operation *top, function_ref<bool(Operation *)> matches) {
  auto check = [&](Operation *op) { return WalkResult(failure(matches(op))); };
  return top->walk(check).wasInterrupted();
}

std::optional<StringRef> smem::getInlineAssembly(Operation *op) {
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return assembly.getAsmString();
  if (auto ptx = dyn_cast<NVVM::InlinePtxOp>(op))
    return ptx.getPtxCode();
  return std::nullopt;
}

std::optional<StringRef> smem::getAssemblyOrIntrinsic(Operation *op) {
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin();
  return getInlineAssembly(op);
}

/// A function that is only declared synchronous may still reach any symbol.
static bool callsVendorLibrary(Model &model, CallOpInterface call,
                               SymbolTableCollection &symbols) {
  Operation *callee = call.resolveCallableInTable(&symbols);
  return callee && !model.isUnknown(call) && !call->hasAttr(kSynchronousAttr) &&
         !callee->hasAttr(kSynchronousAttr) && !model.isFunction(callee);
}

Operation *Linkage::getAddressed(Operation *op) {
  FlatSymbolRefAttr name;
  if (auto global = dyn_cast<memref::GetGlobalOp>(op))
    name = global.getNameAttr();
  else if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
    name = address.getGlobalNameAttr();
  else if (auto function = dyn_cast<func::ConstantOp>(op))
    name = function.getValueAttr();
  return name ? symbols.lookupNearestSymbolFrom(op, name) : nullptr;
}

const Linkage::Links &Linkage::get(Operation *function) {
  auto [entry, isNew] = links.try_emplace(function);
  Links &own = entry->second;
  if (!isNew)
    return own;
  walkOwnOps(model, function, [&](Operation *op) {
    if (isArithmetic(op))
      return;
    own.hasAssembly |= getInlineAssembly(op).has_value();
    if (std::optional<Call> call = model.getCall(op)) {
      own.functions.push_back(call->callee);
    } else if (auto unknown = dyn_cast<CallOpInterface>(op)) {
      if (!own.outsideCall && !model.isLaunch(op) &&
          !callsVendorLibrary(model, unknown, symbols))
        own.outsideCall = op;
    } else if (Operation *symbol = getAddressed(op)) {
      if (model.isFunction(symbol))
        own.functions.push_back(symbol);
      else
        own.globals.emplace_back(op, symbol);
    }
  });
  return own;
}

SmallVector<Operation *> Linkage::getReached(ArrayRef<Operation *> starts) {
  llvm::SetVector<Operation *, SmallVector<Operation *>> reached(starts.begin(),
                                                                 starts.end());
  for (size_t next = 0; next < reached.size(); ++next)
    reached.insert_range(get(reached[next]).functions);
  return reached.takeVector();
}

SmallVector<Attribute> smem::findLinkedGlobals(Model &model, Operation *table) {
  SmallVector<memref::GlobalOp> globals;
  for (Region &region : table->getRegions())
    for (auto global : region.getOps<memref::GlobalOp>())
      if (isWorkgroupSpace(global.getType().getMemorySpace()))
        globals.push_back(global);
  if (globals.empty())
    return {};

  // Code elsewhere may enter at a function that no kernel here reaches, or at
  // one whose address it is given.
  Linkage linkage(model);
  SmallVector<Operation *> kernels, others, entries;
  walkSymbolTable(table, [&](Operation *op) {
    if (model.isFunction(op))
      (model.isKernel(op) ? kernels : others).push_back(op);
    else if (Operation *symbol = linkage.getAddressed(op);
             symbol && model.isFunction(symbol) && !model.isKernel(symbol))
      entries.push_back(symbol);
  });
  DenseSet<Operation *> inKernels(llvm::from_range,
                                  linkage.getReached(kernels));
  // What a kernel runs from elsewhere may also come back to any public symbol.
  bool runsOtherCode = llvm::any_of(inKernels, [&](Operation *function) {
    const Linkage::Links &links = linkage.get(function);
    return links.outsideCall || links.hasAssembly;
  });
  auto isOpen = [&](Operation *symbol) {
    return runsOtherCode && SymbolTable::getSymbolVisibility(symbol) !=
                                SymbolTable::Visibility::Private;
  };
  for (Operation *function : others)
    if (!inKernels.contains(function) || isOpen(function))
      entries.push_back(function);

  DenseSet<Operation *> entered;
  for (Operation *function : linkage.getReached(entries))
    entered.insert_range(
        llvm::make_second_range(linkage.get(function).globals));
  SmallVector<Attribute> names;
  for (memref::GlobalOp global : globals)
    if (entered.contains(global) || isOpen(global))
      names.push_back(FlatSymbolRefAttr::get(global.getSymNameAttr()));
  return names;
}

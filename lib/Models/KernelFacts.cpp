//===- KernelFacts.cpp - What the code of a kernel does as a whole --------===//
//
// The facts of each function are summed over all that a kernel reaches, and the
// sum goes back to each of those functions. So two kernels affect each other
// only through a callee that they have in common.
//
//===----------------------------------------------------------------------===//

#include "Pointers.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;

void Model::KernelFacts::add(const KernelFacts &other) {
  hasRemoteAddresses |= other.hasRemoteAddresses;
  hasProxyAddresses |= other.hasProxyAddresses;
  hasCluster |= other.hasCluster;
  hasWaits |= other.hasWaits;
  hasArrivals |= other.hasArrivals;
  hasUnknownOps |= other.hasUnknownOps;
  hasUnknownAccesses |= other.hasUnknownAccesses;
  roots |= other.roots;
}

static bool isInCluster(Model &model, Operation *kernel) {
  auto hasCluster = [](Operation *op) {
    return getDeclaredShape(op).blocks.value_or(1) != 1;
  };
  return hasCluster(kernel) ||
         llvm::any_of(model.getLaunches(kernel), hasCluster);
}

/// Each of `functions` starts with the facts of its own ops.
void Model::spreadKernelFacts(ArrayRef<Operation *> functions,
                              ModuleFacts &facts) {
  Linkage linkage(*this);
  const DenseMap<Operation *, KernelFacts> own = facts.byFunction;
  SmallVector<Operation *> kernels, others;
  DenseSet<Operation *> hosts;
  for (Operation *function : functions) {
    (isKernel(function) ? kernels : others).push_back(function);
    hosts.insert(getFunctionOf(function));
  }
  DenseSet<Operation *> inKernels(llvm::from_range,
                                  linkage.getReached(kernels));
  llvm::erase_if(others, [&](Operation *op) { return inKernels.contains(op); });

  // Code elsewhere may call the device functions that no kernel here reaches.
  KernelFacts elsewhere;
  for (Operation *function : linkage.getReached(llvm::filter_to_vector(
           others, [&](Operation *op) { return !hosts.contains(op); })))
    elsewhere.add(own.lookup(function));

  for (auto [index, kernel] : llvm::enumerate(kernels)) {
    SmallVector<Operation *> reached = linkage.getReached(kernel);
    KernelFacts sum;
    sum.roots.resize(index + 1);
    sum.roots.set(index);
    sum.hasCluster = isInCluster(*this, kernel);
    for (Operation *function : reached) {
      KernelFacts part = own.lookup(function);
      const Linkage::Links &links = linkage.get(function);
      sum.add(part);
      if (links.outsideCall || (links.hasAssembly && part.hasUnknownOps))
        sum.add(elsewhere);
    }
    for (Operation *function : reached)
      facts.byFunction[function].add(sum);
    facts.whole.add(sum);
  }

  // The kernel that runs these is not known, so it may be like any here.
  facts.whole.roots.push_back(true);
  for (Operation *function : linkage.getReached(others))
    facts.byFunction[function].add(facts.whole);
}

const Model::ModuleFacts &Model::getModuleFacts(Operation *op) {
  Operation *function = getFunctionOf(op);
  Operation *scope = function ? function : op;
  if (Operation *module = SymbolTable::getNearestSymbolTable(scope))
    scope = module;
  auto [entry, isNew] = moduleFacts.try_emplace(scope);
  ModuleFacts &facts = entry->second;
  if (!isNew)
    return facts;
  auto note = [&](Operation *nested, KernelFacts &own) {
    if (isArithmetic(nested))
      return;
    own.hasRemoteAddresses |= reachesOtherBlocks(nested);
    own.hasProxyAddresses |= givesAddressToProxy(nested);
    own.hasArrivals |= isa<NVVM::BarrierArriveOp>(nested);
    own.hasWaits = own.hasWaits || ordersWarps(nested);
    if (isUnknown(nested)) {
      own.hasUnknownOps = true;
      own.hasUnknownAccesses |= !getReferences(nested->getOperands()).empty();
    }
    if (std::optional<Call> call = Model::getCall(nested))
      facts.callees.insert(call->callee);
    if (auto global = dyn_cast<memref::GetGlobalOp>(nested))
      facts.globalValues[global.getNameAttr()].push_back(global);
  };
  SmallVector<Operation *> functions;
  walkSymbolTable(scope, [&](Operation *nested) {
    if (isFunction(nested))
      functions.push_back(nested);
  });
  if (!isFunction(scope) && !getFunctionOf(scope))
    walkOwnOps(*this, scope,
               [&](Operation *nested) { note(nested, facts.whole); });
  for (Operation *next : functions) {
    KernelFacts &own = facts.byFunction[next];
    walkOwnOps(*this, next, [&](Operation *nested) { note(nested, own); });
    facts.whole.add(own);
  }
  spreadKernelFacts(functions, facts);
  // Not all values of these are here.
  for (Attribute name : findLinkedGlobals(*this, scope))
    facts.globalValues.erase(name);
  return facts;
}

const Model::KernelFacts &Model::getKernelFacts(Operation *op) {
  Operation *function = getFunctionOf(op);
  if (auto found = kernelFacts.find(function); found != kernelFacts.end())
    return found->second;
  const ModuleFacts &facts = getModuleFacts(op);
  auto found = facts.byFunction.find(function);
  return found == facts.byFunction.end()
             ? facts.whole
             : kernelFacts[function] = found->second;
}

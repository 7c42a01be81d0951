//===- Aliasing.cpp - Promises that one arena breaks ----------------------===//

#include "Rewrites.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace smem;

namespace {

/// Finds the values that may point into an arena. A promise about any other
/// value stays true, so it is kept for LLVM's optimiser.
class ArenaPointers {
public:
  ArenaPointers(Model &model, Operation *top,
                const llvm::SetVector<Operation *> &planned, bool hasEscapes)
      : model(model), planned(planned), hasEscapes(hasEscapes) {
    Linkage linkage(model);
    top->walk([&](Operation *op) {
      if (std::optional<Call> call = model.getCall(op))
        calls[call->callee].push_back({op, call->arguments});
      else if (Operation *symbol = linkage.getAddressed(op))
        addressed.insert(symbol);
    });
  }

  bool isInSpace(Type type) const {
    MLIRContext *context = type.getContext();
    if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
      return canonicalizeSpace(context, Builder(context).getI64IntegerAttr(
                                            pointer.getAddressSpace())) ==
             model.getSpace();
    return model.isPlanned(type);
  }

  bool contains(Value start) const {
    SmallVector<Value> pending = {start};
    DenseSet<Value> seen;
    while (!pending.empty()) {
      Value value = pending.pop_back_val();
      if (seen.insert(value).second &&
          (isInSpace(value.getType()) || !appendSources(value, pending)))
        return true;
    }
    return false;
  }

  /// `kernels`, and the functions that only they can run.
  DenseSet<Operation *> addOwnCallees(DenseSet<Operation *> kernels) const {
    DenseSet<Operation *> functions = std::move(kernels);
    for (Operation *function : planned) {
      auto found = calls.find(function);
      if (found != calls.end() && !addressed.contains(function) &&
          SymbolTable::getSymbolVisibility(function) ==
              SymbolTable::Visibility::Private &&
          llvm::all_of(llvm::make_first_range(found->second),
                       [&](Operation *call) {
                         return functions.contains(model.getFunctionOf(call));
                       }))
        functions.insert(function);
    }
    return functions;
  }

private:
  /// Returns false if `value` may be anything.
  bool appendSources(Value value, SmallVectorImpl<Value> &sources) const {
    Operation *parent = value.getParentRegion()->getParentOp();
    Operation *function =
        model.isFunction(parent) ? parent : model.getFunctionOf(parent);
    bool mayBePointer = isa<LLVM::LLVMPointerType>(value.getType());
    if ((!planned.contains(function) && !addressed.contains(function)) ||
        !(mayBePointer ? hasEscapes : model.isReference(value.getType())))
      return true;
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      if (parent != function || !argument.getOwner()->isEntryBlock() ||
          addressed.contains(function))
        return false;
      for (auto [call, arguments] : calls.lookup(function))
        if (argument.getArgNumber() < arguments.size())
          sources.push_back(arguments[argument.getArgNumber()]);
      return true;
    }
    Operation *op = value.getDefiningOp();
    if (auto view = dyn_cast<ViewLikeOpInterface>(op))
      sources.push_back(view.getViewSource());
    else if (isa<memref::DistinctObjectsOp>(op))
      sources.push_back(
          op->getOperand(cast<OpResult>(value).getResultNumber()));
    else if (auto element = dyn_cast<LLVM::GEPOp>(op))
      sources.push_back(element.getBase());
    else
      return isa<memref::GetGlobalOp, LLVM::AddressOfOp>(op) ||
             hasEffect<MemoryEffects::Allocate>(op, value);
    return true;
  }

  Model &model;
  const llvm::SetVector<Operation *> &planned;
  bool hasEscapes;
  DenseMap<Operation *, SmallVector<std::pair<Operation *, ValueRange>, 1>>
      calls;
  DenseSet<Operation *> addressed;
};

} // namespace

/// An arena is still separate from all other memory, so one view of it stays.
static void narrowDistinctObjects(memref::DistinctObjectsOp op,
                                  const ArenaPointers &pointers) {
  SmallVector<Value> operands, results;
  bool hasView = false;
  for (auto [operand, result] : llvm::zip(op.getOperands(), op.getResults())) {
    if (pointers.contains(operand) && std::exchange(hasView, true)) {
      result.replaceAllUsesWith(operand);
      continue;
    }
    operands.push_back(operand);
    results.push_back(result);
  }
  if (operands.size() == op.getNumOperands())
    return;
  OpBuilder builder(op);
  if (operands.size() > 1)
    operands =
        memref::DistinctObjectsOp::create(
            builder, op.getLoc(), TypeRange(ValueRange(operands)), operands)
            .getResults();
  for (auto [result, replacement] : llvm::zip(results, operands))
    result.replaceAllUsesWith(replacement);
  op.erase();
}

/// This is what `memref.distinct_objects` lowers to.
static void dropSeparateStorage(LLVM::AssumeOp op,
                                const ArenaPointers &pointers) {
  ArrayAttr tags = op.getOpBundleTagsAttr();
  if (!tags ||
      !llvm::is_contained(tags.getAsValueRange<StringAttr>(),
                          "separate_storage") ||
      llvm::count_if(op->getOperands(),
                     [&](Value value) { return pointers.contains(value); }) < 2)
    return;
  OpBuilder builder(op);
  LLVM::AssumeOp::create(builder, op.getLoc(), op.getCond());
  op.erase();
}

/// `attributes` has a dictionary for each of `values`.
static ArrayAttr dropNoAlias(ArrayAttr attributes, ValueRange values,
                             const ArenaPointers &pointers) {
  StringRef name = LLVM::LLVMDialect::getNoAliasAttrName();
  SmallVector<Attribute> kept(attributes.getValue());
  for (auto [own, value] : llvm::zip(kept, values)) {
    NamedAttrList list(cast<DictionaryAttr>(own));
    if (list.erase(name) && pointers.contains(value))
      own = list.getDictionary(attributes.getContext());
  }
  return ArrayAttr::get(attributes.getContext(), kept);
}

void smem::dropAliasingPromises(Model &model, Operation *top,
                                const llvm::SetVector<Operation *> &planned,
                                const DenseSet<Operation *> &unshared,
                                bool hasEscapes) {
  ArenaPointers pointers(model, top, planned, hasEscapes);
  auto isInArena = [&](Value value) { return pointers.contains(value); };
  DenseSet<Operation *> intact = pointers.addOwnCallees(unshared);
  top->walk([&](Operation *op) {
    // The memory that a callee had for itself becomes an argument.
    std::optional<Call> direct = model.getCall(op);
    if (Operation *callee = direct ? direct->callee : op;
        callee->hasAttr(kArenaSizeAttr) && planned.contains(callee))
      for (StringRef name : {"memory_effects", "llvm.readnone"})
        op->removeAttr(name);
    if (intact.contains(model.isFunction(op) ? op : model.getFunctionOf(op)))
      return;
    if (auto distinct = dyn_cast<memref::DistinctObjectsOp>(op))
      return narrowDistinctObjects(distinct, pointers);
    if (auto assume = dyn_cast<LLVM::AssumeOp>(op))
      return dropSeparateStorage(assume, pointers);
    if (auto call = dyn_cast<CallOpInterface>(op)) {
      if (ArrayAttr known = call.getArgAttrsAttr())
        call.setArgAttrsAttr(
            dropNoAlias(known, call.getArgOperands(), pointers));
    } else if (auto function = dyn_cast<FunctionOpInterface>(op)) {
      // No argument of a kernel can point into its arena.
      if (ArrayAttr known = function.getArgAttrsAttr();
          known && !model.isKernel(op) && model.isFunction(op))
        function.setArgAttrsAttr(
            dropNoAlias(known, model.getParameters(op), pointers));
    }
    auto access = dyn_cast<LLVM::AliasAnalysisOpInterface>(op);
    if (access && hasEscapes &&
        (access.getAliasScopesOrNull() || access.getNoAliasScopesOrNull() ||
         access.getTBAATagsOrNull()) &&
        (isa<CallOpInterface>(op) ||
         llvm::any_of(access.getAccessedOperands(), isInArena))) {
      access.setAliasScopes(nullptr);
      access.setNoAliasScopes(nullptr);
      access.setTBAATags(nullptr);
    }
  });
}

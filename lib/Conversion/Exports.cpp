//===- Exports.cpp - Callees that other modules may call too --------------===//

#include "Rewrites.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace smem;

/// Whether stock MLIR gives each of its own buffers memory of the right kind.
static bool worksUnplanned(const FunctionAnalysis &analysis) {
  bool hasHeap = !isWorkgroupSpace(analysis.model.getSpace());
  auto isStock = [&](const Buffer &buffer) {
    const Site *site = buffer.site;
    return !site || buffer.callee || site->kind == Site::Kind::Global ||
           isa<nvgpu::MBarrierCreateOp>(site->op) ||
           (hasHeap && isa<memref::AllocOp, memref::AllocaOp>(site->op));
  };
  auto isOurs = [](Operation *op) {
    return isa_and_present<SmemDialect>(op->getDialect());
  };
  return llvm::all_of(analysis.uses.buffers, isStock) &&
         !containsOp(analysis.function.op, isOurs);
}

/// Each allocation of the copy is its own arena, so that no later run plans it.
static Operation *copyWithoutPlan(const Function &function) {
  IRMapping mapping;
  Operation *copy = function.op->clone(mapping);
  for (const Node &node : function.graph)
    if (node.facts && !node.facts->call && !node.facts->sites.empty())
      mapping.lookup(node.op)->setAttr(kArenaAttr,
                                       UnitAttr::get(copy->getContext()));
  copy->walk([](Operation *op) {
    if (op->hasAttr(kInsertedAttr))
      return op->erase();
    for (StringRef name : {kOffsetAttr, kSizeAttr, kOffsetsAttr, kSizesAttr,
                           kNameAttr, kArenaSizeAttr, kLowerBoundAttr,
                           kTargetAttr, kCapacityAttr, kSpaceAttr})
      op->removeDiscardableAttr(name);
  });
  return copy;
}

static void makePrivate(const Function &function, SymbolTable &table) {
  Operation *op = function.op;
  Block::iterator place = std::next(op->getIterator());
  std::string name =
      (SymbolTable::getSymbolName(op).strref() + "_planned").str();
  table.remove(op);
  op->remove();
  SymbolTable::setSymbolName(op, name);
  SymbolTable::setSymbolVisibility(op, SymbolTable::Visibility::Private);
  auto leaf = FlatSymbolRefAttr::get(table.insert(op, place));
  for (Operation *user : function.incomingCalls) {
    auto call = cast<CallOpInterface>(user);
    auto old = dyn_cast<SymbolRefAttr>(call.getCallableForCallee());
    if (!old)
      continue;
    SmallVector<FlatSymbolRefAttr> path(old.getNestedReferences());
    if (!path.empty())
      path.back() = leaf;
    call.setCalleeFromCallable(
        path.empty() ? leaf : SymbolRefAttr::get(old.getRootReference(), path));
  }
}

DenseSet<Operation *> smem::separateExports(const ModuleAnalysis &module,
                                            const Arenas &arenas,
                                            SymbolTableCollection &symbols) {
  // Both hold for a whole component, and pass from callees to their callers.
  DenseSet<const Function *> changed, needsPlan;
  ArrayRef<SmallVector<Function *, 1>> components =
      module.getFunctions().getComponents();
  for (ArrayRef<Function *> component : components) {
    for (const Function *function : component) {
      auto isAmongCallees = [&](const DenseSet<const Function *> &set) {
        return llvm::any_of(function->callees, [&](const Function *callee) {
          return set.contains(callee);
        });
      };
      if (function->isRoot ||
          !(function->usesSpace || arenas.isShifted(function->op) ||
            isAmongCallees(changed)))
        continue;
      changed.insert_range(component);
      if (isAmongCallees(needsPlan) || !worksUnplanned(module.get(*function)))
        needsPlan.insert_range(component);
    }
  }

  auto isExported = [](const Function *function) {
    return SymbolTable::getSymbolVisibility(function->op) ==
           SymbolTable::Visibility::Public;
  };
  DenseSet<const Function *> copied;
  SmallVector<std::pair<const Function *, Operation *>> renamed;
  DenseSet<Operation *> globals;
  for (ArrayRef<Function *> component : llvm::reverse(components)) {
    if (!changed.contains(component.front()))
      continue;
    bool isCopied = !needsPlan.contains(component.front()) &&
                    llvm::any_of(component, [&](const Function *function) {
                      return isExported(function) || copied.contains(function);
                    });
    for (const Function *function : component) {
      if (isCopied || isExported(function))
        renamed.emplace_back(function,
                             isCopied ? copyWithoutPlan(*function) : nullptr);
      if (!isCopied)
        continue;
      copied.insert_range(function->callees);
      for (const Node &node : function->graph)
        if (node.facts && node.facts->global)
          globals.insert(node.facts->global);
    }
  }
  // The copies call each other by the old names.
  for (auto [function, copy] : renamed) {
    SymbolTable &table = symbols.getSymbolTable(function->op->getParentOp());
    makePrivate(*function, table);
    if (copy)
      table.insert(copy, function->op->getIterator());
  }
  return globals;
}

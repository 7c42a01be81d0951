//===- Attach.h - Attach our interfaces to upstream ops ---------*- C++ -*-===//
//
// A file of models is a struct of static overloads, one for each op and
// question, and `attach<Interface, Models, Ops...>` makes them external models.
// Only our own interfaces are attached: MLIR's would change what a host
// compiler's stock passes do.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_MODELS_UPSTREAM_ATTACH_H
#define SMEM_LIB_MODELS_UPSTREAM_ATTACH_H

#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/Interfaces.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Models/Drains.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace smem::upstream {

using Effects = SmallVectorImpl<BufferEffect>;
using Alignments = SmallVectorImpl<Alignment>;
using Events = SmallVectorImpl<AsyncEvent>;

/// Only the method that `Interface` calls is instantiated.
template <typename Interface, typename Models, typename Op>
struct Adaptor
    : Interface::template ExternalModel<Adaptor<Interface, Models, Op>, Op> {
  void getBufferEffects(Operation *op, Effects &effects) const {
    Models::describe(llvm::cast<Op>(op), effects);
  }
  void getAlignments(Operation *op, Alignments &alignments) const {
    Models::describe(llvm::cast<Op>(op), alignments);
  }
  void getAsyncEvents(Operation *op, Events &events) const {
    size_t first = events.size();
    Models::describe(llvm::cast<Op>(op), events);
    if (!hasKnownForm(op))
      weaken(events, first);
  }
  Sync getSync(Operation *op) const {
    Sync sync = Models::getSync(llvm::cast<Op>(op));
    return sync == weaken(sync) || hasKnownForm(op) ? sync : weaken(sync);
  }
};

template <typename Interface, typename Models, typename... Ops>
void attach(mlir::MLIRContext *context) {
  (Ops::template attachInterface<Adaptor<Interface, Models, Ops>>(*context),
   ...);
}

/// The models of ops that all synchronise in one way.
template <Sync Kind>
struct Always {
  static Sync getSync(Operation *) { return Kind; }
};

inline AsyncEvent makeWait(StringRef queue, int64_t pending) {
  return {AsyncEvent::Kind::WaitGroups, queue, {}, {}, pending};
}

/// The first op that `matches` among `op` and those in its regions, or null.
inline Operation *findWithin(Operation *op,
                             function_ref<bool(Operation *)> matches) {
  Operation *found = nullptr;
  op->walk<mlir::WalkOrder::PreOrder>([&](Operation *nested) {
    if (!matches(nested))
      return mlir::WalkResult::advance();
    found = nested;
    return mlir::WalkResult::interrupt();
  });
  return found;
}

/// The first op that `matches` after `op`, in the text of its function.
inline Operation *findNext(Operation *op,
                           function_ref<bool(Operation *)> matches) {
  for (; op->getBlock() && !op->hasTrait<mlir::OpTrait::IsIsolatedFromAbove>();
       op = op->getParentOp()) {
    for (Block *block = op->getBlock(); block; block = block->getNextNode()) {
      auto first = block == op->getBlock() ? std::next(op->getIterator())
                                           : block->begin();
      for (Operation &later : llvm::make_range(first, block->end()))
        if (Operation *found = findWithin(&later, matches))
          return found;
    }
  }
  return nullptr;
}

void attachAllReduceModel(mlir::MLIRContext *context);
void registerAmdModels(mlir::DialectRegistry &registry);
void registerNvidiaModels(mlir::DialectRegistry &registry);

} // namespace smem::upstream

#endif // SMEM_LIB_MODELS_UPSTREAM_ATTACH_H

//===- Scratch.cpp - The memory that ops need while they run --------------===//

#include "smem/Models/Scratch.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectInterface.h"

using namespace mlir;
using namespace smem;

namespace {

/// The builtin dialect is the one that every context has.
struct Holder : DialectInterface::Base<Holder> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Holder)
  explicit Holder(Dialect *dialect) : Base(dialect) {}

  ScratchCallbacks callbacks;
};

} // namespace

static Dialect &getBuiltin(MLIRContext *context) {
  return UnknownLoc::get(context).getDialect();
}

void smem::setScratchCallbacks(MLIRContext &context,
                               ScratchCallbacks callbacks) {
  Dialect &builtin = getBuiltin(&context);
  if (!builtin.getRegisteredInterface<Holder>())
    builtin.addInterface<Holder>();
  builtin.getRegisteredInterface<Holder>()->callbacks = std::move(callbacks);
}

static const ScratchCallbacks &getCallbacks(Operation *op) {
  static const ScratchCallbacks none;
  auto *holder = getBuiltin(op->getContext()).getRegisteredInterface<Holder>();
  return holder ? holder->callbacks : none;
}

SmallVector<Scratch, 1> smem::getScratch(Operation *op) {
  SmallVector<Scratch, 1> scratch;
  if (auto described = dyn_cast<ScratchOpInterface>(op))
    described.getScratch(scratch);
  else if (const auto &callback = getCallbacks(op).getScratch)
    callback(op, scratch);
  return scratch;
}

bool smem::canAttachScratch(Operation *op) {
  return isa<ScratchOpInterface>(op) || getCallbacks(op).attachScratch;
}

void smem::attachScratch(OpBuilder &builder, Operation *op, ValueRange bytes) {
  if (auto described = dyn_cast<ScratchOpInterface>(op))
    described.attachScratch(builder, bytes);
  else
    getCallbacks(op).attachScratch(builder, op, bytes);
}

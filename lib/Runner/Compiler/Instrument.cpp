//===- Instrument.cpp - Make lowered code safe and observable -------------===//

#include "Compiler/Compiler.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Target/LLVMIR/TypeToLLVM.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/LLVMContext.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static bool isArithmetic(LLVM::CallIntrinsicOp call) {
  llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(call.getIntrin());
  return id != llvm::Intrinsic::not_intrinsic &&
         !llvm::Intrinsic::isTargetIntrinsic(id) && call.getNumResults() != 0 &&
         !call.getArgs().empty() &&
         llvm::all_of(call.getArgs(), [](Value operand) {
           return getElementTypeOrSelf(operand).isIntOrFloat();
         });
}

/// So many ops of arithmetic cost one step.
static constexpr int64_t kOpsPerStep = 16;
static constexpr int64_t kMaxOps = 500'000;

namespace {

/// Each access is redirected to a slot in the function's frame, which the
/// runtime fills before a load and empties after a store.
class Instrumenter {
public:
  Instrumenter(Emitter &emitter, const llvm::DataLayout &layout)
      : emitter(emitter), layout(layout), types(context) {}
  LogicalResult instrument(LLVM::LLVMFuncOp function);

private:
  int64_t getSize(Type type) {
    return layout.getTypeStoreSize(types.translateType(type));
  }
  void makeSlot(LLVM::LLVMFuncOp function, ArrayRef<Operation *> ops);
  void addTicks(LLVM::LLVMFuncOp function);
  template <typename Op>
  void redirect(Op op, OpOperand &address, Type type, bool reads, bool writes);
  void guardDivision(Operation *op, bool isSigned);
  void rewrite(LLVM::AllocaOp op);
  LogicalResult instrument(Operation *op);

  Emitter &emitter;
  const llvm::DataLayout &layout;
  llvm::LLVMContext context;
  LLVM::TypeToLLVMIRTranslator types;
  Value slot;
};

} // namespace

void Instrumenter::makeSlot(LLVM::LLVMFuncOp function,
                            ArrayRef<Operation *> ops) {
  int64_t bytes = 1;
  for (Operation *op : ops) {
    if (auto store = dyn_cast<LLVM::StoreOp>(op))
      bytes = std::max(bytes, getSize(store.getValue().getType()));
    else if (isa<LLVM::LoadOp, LLVM::AtomicRMWOp>(op))
      bytes = std::max(bytes, getSize(op->getResult(0).getType()));
  }
  emitter.moveTo(&function.front().front());
  slot = LLVM::AllocaOp::create(
      emitter, LLVM::LLVMPointerType::get(emitter.getContext()),
      emitter.getI8Type(), emitter.getWord(bytes), /*alignment=*/16);
}

/// Every cycle has a branch that does not go forwards in the list of blocks.
void Instrumenter::addTicks(LLVM::LLVMFuncOp function) {
  DenseMap<Block *, int64_t> starts;
  int64_t ops = 0;
  for (Block &block : function) {
    starts[&block] = ops;
    ops += block.getOperations().size();
    int64_t start = ops;
    for (Block *successor : block.getSuccessors())
      start = std::min(start, starts.lookup_or(successor, ops));
    if (start == ops)
      continue;
    emitter.moveTo(block.getTerminator());
    emitter.call(Hook::Tick, {}, (ops - start) / kOpsPerStep);
  }
  emitter.moveTo(&function.front().front());
  emitter.call(Hook::Tick, {}, ops / kOpsPerStep);
}

template <typename Op>
void Instrumenter::redirect(Op op, OpOperand &address, Type type, bool reads,
                            bool writes) {
  bool atomic = isAtomic(op.getLoc()) ||
                op.getOrdering() != LLVM::AtomicOrdering::not_atomic;
  Point point{Hook::Load, op.getLoc(), getSize(type)};
  point.alignment = op.getAlignment().value_or(
      type.isIntOrFloat() ? llvm::PowerOf2Ceil(point.size) : 1);
  point.alignment = std::max<int64_t>(point.alignment, 1);
  if (reads) {
    point.hook = atomic ? Hook::AtomicLoad : Hook::Load;
    emitter.call(emitter.add(point), {address.get(), slot});
  }
  if (writes) {
    point.hook = atomic ? Hook::AtomicStore : Hook::Store;
    emitter.setInsertionPointAfter(op);
    emitter.call(emitter.add(point), {address.get(), slot});
  }
  address.set(slot);
  op.setAlignment(16);
  // Hints such as `invariant` are not true of the slot.
  for (StringRef hint : {"nontemporal", "invariant", "invariantGroup"})
    op->removeAttr(hint);
}

/// The host traps on a divisor of 0, and on the one quotient that overflows.
void Instrumenter::guardDivision(Operation *op, bool isSigned) {
  APInt divisor;
  if (matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) &&
      !divisor.isZero() && !divisor.isAllOnes())
    return;
  Type type = op->getResult(0).getType();
  auto vector = dyn_cast<VectorType>(type);
  auto equals = [&](unsigned operand, const APInt &value) -> Value {
    Attribute constant =
        emitter.getIntegerAttr(getElementTypeOrSelf(type), value);
    if (vector)
      constant = DenseElementsAttr::get(vector, constant);
    return LLVM::ICmpOp::create(
        emitter, LLVM::ICmpPredicate::eq, op->getOperand(operand),
        LLVM::ConstantOp::create(emitter, type, constant));
  };
  auto check = [&](Value isWrong, StringRef message) {
    if (vector)
      isWrong =
          LLVM::vector_reduce_or::create(emitter, emitter.getI1Type(), isWrong);
    emitter.check(isWrong, message);
  };
  // The check and the division must agree on the value of any poison.
  for (OpOperand &operand : op->getOpOperands())
    operand.set(LLVM::FreezeOp::create(emitter, operand.get()));
  unsigned width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  check(equals(1, APInt::getZero(width)), "bad division: the divisor is zero");
  if (isSigned)
    check(LLVM::AndOp::create(emitter,
                              equals(0, APInt::getSignedMinValue(width)),
                              equals(1, APInt::getAllOnes(width))),
          "bad division: the quotient overflows");
}

void Instrumenter::rewrite(LLVM::AllocaOp op) {
  Value size = emitter.getWord(
      layout.getTypeAllocSize(types.translateType(op.getElemType())));
  Value bytes =
      LLVM::MulOp::create(emitter, emitter.toWord(op.getArraySize()), size);
  replace(op, emitter.fromWord(emitter.call(Hook::AllocateOnStack, bytes),
                               op.getType()));
}

LogicalResult Instrumenter::instrument(Operation *op) {
  using namespace LLVM;
  emitter.moveTo(op);
  bool isSafe = true;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](LoadOp load) {
        redirect(load, load.getAddrMutable(), load.getType(), true, false);
      })
      .Case([&](StoreOp store) {
        redirect(store, store.getAddrMutable(), store.getValue().getType(),
                 false, true);
      })
      .Case([&](LLVM::AtomicRMWOp update) {
        redirect(update, update.getPtrMutable(), update.getType(), true, true);
      })
      .Case([&](AllocaOp alloca) { rewrite(alloca); })
      .Case<SDivOp, SRemOp>([&](Operation *) { guardDivision(op, true); })
      .Case<UDivOp, URemOp>([&](Operation *) { guardDivision(op, false); })
      .Case([&](UnreachableOp) {
        emitter.check(emitter.getWord(1),
                      "failed assertion: this is marked unreachable");
      })
      // The optimiser makes intrinsics for which MLIR has no op.
      .Case([&](CallIntrinsicOp call) { isSafe = isArithmetic(call); })
      // The only callees are the runtime and functions of this module.
      .Case<CallOp, ReturnOp>([](Operation *) {})
      .Default([&](Operation *) { isSafe = isMemoryEffectFree(op); });
  if (!isSafe)
    return emitError(op->getLoc()) << "cannot run this op: its lowering needs '"
                                   << op->getName() << "'";
  return success();
}

LogicalResult Instrumenter::instrument(LLVM::LLVMFuncOp function) {
  SmallVector<Operation *> ops = collectOps(function);
  ops.pop_back();
  if (ops.size() > kMaxOps)
    return emitError(function.getLoc())
           << "this function lowers to more than the limit of " << kMaxOps
           << " ops";
  addTicks(function);
  makeSlot(function, ops);
  for (Operation *op : ops)
    if (failed(instrument(op)))
      return failure();
  return success();
}

LogicalResult runner::instrument(Emitter &emitter, ModuleOp module,
                                 const llvm::DataLayout &layout) {
  Instrumenter instrumenter(emitter, layout);
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    // An intrinsic's declaration has no uses, since its calls hold only a name.
    if (function.getName() == kRuntimeSymbol ||
        (function.isExternal() && function.symbolKnownUseEmpty(module)))
      continue;
    if (function.isExternal())
      return emitError(module.getLoc()) << "cannot run this kernel: its "
                                           "lowering calls '"
                                        << function.getName() << "'";
    if (failed(instrumenter.instrument(function)))
      return failure();
  }
  return success();
}

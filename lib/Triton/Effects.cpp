//===- Effects.cpp - What Triton's ops do to buffers ----------------------===//

#include "TritonModel.h"

#include "smem/Dialect/OpForms.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

using Effect = BufferEffect::Kind;
using Event = AsyncEvent::Kind;
using Key = SmallVector<Value, 2>;

static constexpr llvm::StringLiteral kCopies = "cp.async";
static constexpr llvm::StringLiteral kWgmmas = "wgmma";
static constexpr llvm::StringLiteral kTmaStores = "tma.store";
/// An mbarrier counts as being written from its init to its invalidation.
static constexpr llvm::StringLiteral kMbarriers = "mbarrier";

static StringRef getTensorQueue(TensorAccess access) {
  return access == TensorAccess::Load ? "tcgen05.ld" : "tcgen05.st";
}

/// The same slot of an array of mbarriers may be named by several views.
static Key getMbarrierKey(Value mbarrier) {
  Operation *view = mbarrier.getDefiningOp();
  if (view && getKind(view) == OpKind::Index && view->getNumOperands() == 2)
    return {view->getOperand(0), view->getOperand(1)};
  return {mbarrier};
}

namespace {

/// Describes one op. Each method fails if the op lacks the form that we know.
class EffectReader {
public:
  EffectReader(TritonModel &model, Operation *op)
      : buffers(model.getReferences(op->getOperands())), model(model),
        queues(model.getQueues()), op(op) {}

  bool read();
  void assumeWorstCase();

  OpEffects result;
  /// The operands that are descriptors.
  SmallVector<Value> buffers;

private:
  bool add(Effect kind, ValueRange values) {
    for (Value value : values)
      result.effects.push_back({kind, value});
    return true;
  }
  bool update(ValueRange values) {
    return add(Effect::Read, values) && add(Effect::Write, values);
  }
  bool start(Event kind, StringRef queue, ValueRange values, bool byProxy,
             Value predicate = {}) {
    // Tensor memory has no proxies.
    for (Value value : values)
      result.async.push_back({kind,
                              queue,
                              value,
                              {},
                              0,
                              byProxy && !isInTensorMemory(value.getType()),
                              predicate});
    return true;
  }
  bool commit(StringRef queue) {
    result.async.push_back({Event::Commit, queue});
    return true;
  }
  bool waitGroups(StringRef queue, std::optional<int64_t> pending) {
    if (pending && *pending >= 0)
      result.async.push_back({Event::WaitGroups, queue, {}, {}, *pending});
    return true;
  }

  bool write(Value view, bool isCertain);
  bool aliasAll();
  bool readAllocation(OpKind kind);
  bool readTensorAccess(OpKind kind);
  bool readCopyWait();
  bool readWgmma();
  bool readWgmmaWait();
  bool readMbarrier(OpKind kind);
  bool readMbarrierWait();
  bool startTracked(Event kind, ValueRange values, Value predicate);
  bool readTmaLoad();
  bool readTcgen05Mma();
  bool readTcgen05Copy();

  TritonModel &model;
  const Queues &queues;
  Operation *op;
};

} // namespace

/// Writes all elements of `view`, unless a predicate may keep it from that.
bool EffectReader::write(Value view, bool isCertain) {
  if (Value whole = getWholeBuffer(view);
      whole && isCertain && !mayUsePadding(whole))
    return add(Effect::Overwrite, whole);
  return add(Effect::Write, view);
}

bool EffectReader::aliasAll() {
  for (Value view : model.getReferences(op->getResults()))
    for (Value source : buffers)
      result.effects.push_back({Effect::Alias, view, source});
  return true;
}

/// An unknown op may start an access of any kind and length, or hand the
/// address to another block.
void EffectReader::assumeWorstCase() {
  result = {};
  result.isAssumed = true;
  update(buffers);
  add(Effect::Expose, buffers);
  if (op->getNumRegions() == 0)
    aliasAll();
}

bool EffectReader::readAllocation(OpKind kind) {
  add(Effect::Allocate, op->getResults());
  if (kind == OpKind::State)
    return add(Effect::Escape, op->getResults());
  if (kind == OpKind::Opaque)
    return update(op->getResults()) && add(Effect::Expose, op->getResults());
  if (op->getNumOperands() != 0)
    add(Effect::Overwrite, op->getResults());
  return buffers.empty();
}

/// The last operand of a store is its predicate.
bool EffectReader::readTensorAccess(OpKind kind) {
  bool allocates = kind == OpKind::TensorAllocate;
  if (allocates ? !readAllocation(kind) : buffers.size() != 1)
    return false;
  Value buffer = allocates ? op->getResult(0) : buffers.front();
  if (kind == OpKind::TensorLoad)
    add(Effect::Read, buffer);
  else if (kind == OpKind::TensorStore)
    write(buffer, getConstant(op->getOperands().back()) == 1);
  std::optional<TensorAccess> access = getStartedAccess(op);
  if (!access || !model.followsTensorWaits())
    return true;
  StringRef queue = queues.getOwn(op, getTensorQueue(*access));
  return start(access == TensorAccess::Load ? Event::Read : Event::Write, queue,
               buffer, /*byProxy=*/false) &&
         commit(queue);
}

/// On AMD a wait may count instructions and not groups, so only a wait for all
/// says anything.
bool EffectReader::readCopyWait() {
  std::optional<int64_t> pending = getInteger(op, "num");
  if (!pending)
    pending = getInteger(op, "num_inst");
  if (pending == 0 || !model.isAmd())
    waitGroups(queues.getOwn(op, kCopies), pending);
  return buffers.empty();
}

bool EffectReader::readWgmma() {
  bool isAsync = getInteger(op, "isAsync") == 1;
  StringRef queue =
      isAsync ? queues.getForStart(op, kWgmmas) : queues.getOwn(op, kWgmmas);
  start(Event::Read, queue, buffers, /*byProxy=*/true);
  commit(queue);
  return isAsync || waitGroups(queue, 0);
}

/// The wait passes its operands on, and keeps the descriptors among them alive.
bool EffectReader::readWgmmaWait() {
  if (op->getNumOperands() != op->getNumResults())
    return false;
  for (auto [input, output] : llvm::zip(op->getOperands(), op->getResults()))
    if (isMemDesc(input.getType()))
      result.effects.push_back({Effect::Alias, output, input});
  return add(Effect::Read, buffers) &&
         waitGroups(queues.getOwn(op, kWgmmas), getInteger(op, "pendings"));
}

bool EffectReader::readMbarrier(OpKind kind) {
  if (buffers.size() != 1)
    return false;
  add(Effect::Write, buffers);
  Key key = getMbarrierKey(buffers.front());
  if (kind == OpKind::MbarrierInvalidate)
    result.async.push_back({Event::WaitKey, kMbarriers, {}, std::move(key)});
  else
    result.async.push_back(
        {Event::Write, kMbarriers, buffers.front(), std::move(key)});
  return true;
}

/// The operands are the mbarrier, the phase, a predicate, and the buffers that
/// may be in use until the wait.
bool EffectReader::readMbarrierWait() {
  SmallVector<ValueRange> groups = getOperandGroups(op);
  if (groups.size() != 4 || groups[0].size() != 1)
    return false;
  result.sync = Sync::Wait;
  return update(groups[0]) && add(Effect::Read, groups[3]);
}

bool EffectReader::startTracked(Event kind, ValueRange values,
                                Value predicate) {
  StringRef queue = queues.getTracked(op);
  return start(kind, queue, values, /*byProxy=*/true, predicate) &&
         commit(queue);
}

/// The last operands are the mbarrier, the destination and a predicate.
bool EffectReader::readTmaLoad() {
  ValueRange last = ValueRange(op->getOperands()).take_back(3);
  if (last.size() != 3 || !llvm::equal(buffers, last.take_front(2)))
    return false;
  result.sync = Sync::Signal;
  return startTracked(Event::Write, last[1], last[2]) && update(last[0]);
}

/// The last groups are a predicate, mbarriers, and a predicate for each.
bool EffectReader::readTcgen05Mma() {
  SmallVector<ValueRange> groups = getOperandGroups(op);
  if (groups.size() < 3)
    return false;
  ArrayRef<ValueRange> last = ArrayRef(groups).take_back(3);
  if (last[0].size() != 1 || last[1].size() != last[2].size())
    return false;
  SmallVector<Value, 4> operands = llvm::filter_to_vector<4>(
      buffers, [&](Value one) { return !llvm::is_contained(last[1], one); });
  if (std::optional<Accumulation> sum = getAccumulation(op)) {
    if (getConstant(sum->accumulates) == 0) {
      if (auto *own = llvm::find(operands, sum->accumulator);
          own != operands.end())
        operands.erase(own);
      write(sum->accumulator, getConstant(sum->predicate) == 1);
    }
    start(Event::Write, queues.getTracked(op), sum->accumulator,
          /*byProxy=*/true, sum->predicate);
  } else if (llvm::any_of(op->getOperandTypes(), isInTensorMemory)) {
    return false;
  }
  result.sync = Sync::Signal;
  return startTracked(Event::Read, operands, last[0].front()) &&
         update(last[1]);
}

/// The operands are the source, the destination and perhaps an mbarrier.
bool EffectReader::readTcgen05Copy() {
  if (buffers.empty())
    return false;
  start(Event::Write, queues.getTracked(op),
        ArrayRef(buffers).drop_front().take_front(), /*byProxy=*/true);
  return startTracked(Event::Read, buffers.front(), nullptr) &&
         (buffers.size() < 3 || update(ArrayRef(buffers).drop_front(2)));
}

bool EffectReader::read() {
  for (StringRef queue : queues.getEnded(op))
    waitGroups(queue, 0);
  switch (OpKind kind = getKind(op)) {
  case OpKind::Allocate:
  case OpKind::State:
  case OpKind::Opaque:
    return readAllocation(kind);
  case OpKind::Deallocate:
    // Triton takes it for one more use, and Gluon's `_keep_alive` is this op.
    // So accesses may be in flight here, and others may follow.
    return true;
  case OpKind::Reinterpret:
    // The new layout may need more alignment than the buffer was made with.
    for (Value view : op->getResults())
      if (!isInTensorMemory(view.getType()))
        result.alignments.push_back(
            {view, getLayoutAlignment(view.getType()).value_or(1024)});
    return aliasAll();
  case OpKind::Index:
  case OpKind::Subview:
  case OpKind::Rearrange:
  case OpKind::Select:
    return aliasAll();
  case OpKind::Load:
    return add(Effect::Read, buffers);
  case OpKind::Store:
    return buffers.size() == 1 ? write(buffers.front(), /*isCertain=*/true)
                               : add(Effect::Write, buffers);
  case OpKind::Update:
    return update(buffers);
  case OpKind::TensorAllocate:
  case OpKind::TensorLoad:
  case OpKind::TensorStore:
    return readTensorAccess(kind);
  case OpKind::TensorWait:
    if (std::optional<TensorAccess> access = getAwaitedAccess(op);
        access && model.followsTensorWaits())
      waitGroups(queues.getOwn(op, getTensorQueue(*access)), 0);
    return buffers.empty();
  case OpKind::Barrier:
    if (isSharedBarrier(op))
      result.sync = Sync::Barrier;
    return buffers.empty();
  case OpKind::ProxyFence:
    result.sync = Sync::ProxyFence;
    return buffers.empty();
  case OpKind::Copy:
    return start(Event::Write, queues.getForStart(op, kCopies), buffers,
                 /*byProxy=*/false);
  case OpKind::CopyCommit:
    return commit(queues.getOwn(op, kCopies)) && buffers.empty();
  case OpKind::CopyWait:
    return readCopyWait();
  case OpKind::Wgmma:
    return readWgmma();
  case OpKind::WgmmaWait:
    return readWgmmaWait();
  case OpKind::MbarrierInit:
  case OpKind::MbarrierInvalidate:
    return readMbarrier(kind);
  case OpKind::MbarrierArrive:
  case OpKind::Tcgen05Commit:
    result.sync = Sync::Signal;
    return update(buffers);
  case OpKind::MbarrierWait:
    return readMbarrierWait();
  case OpKind::TmaLoad:
    return readTmaLoad();
  case OpKind::TmaStore:
    return start(Event::Read, queues.getForStart(op, kTmaStores), buffers,
                 /*byProxy=*/true) &&
           commit(queues.getOwn(op, kTmaStores));
  case OpKind::TmaStoreWait:
    return waitGroups(queues.getOwn(op, kTmaStores),
                      getInteger(op, "pendings")) &&
           buffers.empty();
  case OpKind::Tcgen05Mma:
    return readTcgen05Mma();
  case OpKind::Tcgen05Copy:
    return readTcgen05Copy();
  default:
    // What is passed on is followed by the analyses.
    return buffers.empty() || kind == OpKind::Return || model.getCall(op) ||
           !getBranchJumps(op).empty() ||
           (!op->getNextNode() && kind == OpKind::Plain &&
            model.isConcurrent(op->getParentOp()));
  }
}

OpEffects TritonModel::getEffects(Operation *op) {
  EffectReader reader(*this, op);
  if (!reader.read())
    reader.assumeWorstCase();
  if (hasUnknownAttribute(op)) {
    weaken(reader.result.async, 0);
    reader.result.sync = weaken(reader.result.sync);
  }
  return std::move(reader.result);
}

bool TritonModel::hasUnknownEffects(Operation *op) {
  EffectReader reader(*this, op);
  return !reader.buffers.empty() && !reader.read();
}

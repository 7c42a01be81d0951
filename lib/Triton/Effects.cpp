//===- Effects.cpp - What Triton's ops do to buffers ----------------------===//

#include "TritonModel.h"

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
/// Accesses that signal an mbarrier, by what we take to end them.
static constexpr llvm::StringLiteral kUntilWait = "until.wait";
static constexpr llvm::StringLiteral kUntilDealloc = "until.dealloc";

static bool isTrue(Value condition) {
  Operation *op = condition.getDefiningOp();
  return op && op->getName().getStringRef() == "arith.constant" &&
         getInteger(op, "value") == 1;
}

/// The same slot of an array of mbarriers may be named by several views.
static Key getMbarrierKey(Value mbarrier) {
  Operation *view = mbarrier.getDefiningOp();
  if (view && getKind(view) == OpKind::Index && view->getNumOperands() == 2)
    return {view->getOperand(0), view->getOperand(1)};
  return {mbarrier};
}

/// A wait under a predicate ends only what was started under the same one.
static Key getMbarrierKey(Value mbarrier, Value predicate) {
  Key key = getMbarrierKey(mbarrier);
  if (predicate && !isTrue(predicate))
    key.push_back(predicate);
  return key;
}

static bool isDeallocated(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [](Operation *user) {
    return getKind(user) == OpKind::Deallocate;
  });
}

/// The allocation of which `view` has all elements, if any. An index into one
/// slot can only be 0.
static Value getWholeBuffer(Value view) {
  constexpr unsigned kMaxViews = 16;
  for (unsigned step = 0; step < kMaxViews; ++step) {
    Operation *op = view.getDefiningOp();
    if (op && getKind(op) == OpKind::Allocate)
      return view;
    if (!op || op->getNumOperands() == 0)
      break;
    view = op->getOperand(0);
    if (getKind(op) != OpKind::Rearrange &&
        (getKind(op) != OpKind::Index || getLeadingExtent(view.getType()) != 1))
      break;
  }
  return nullptr;
}

namespace {

/// Describes one op. Each method fails if the op lacks the form that we know.
class EffectReader {
public:
  EffectReader(TritonModel &model, Operation *op) : model(model), op(op) {
    llvm::copy_if(op->getOperands(), std::back_inserter(buffers),
                  [](Value value) { return isMemDesc(value.getType()); });
  }

  bool read();
  void doubt();

  OpEffects result;
  /// The operands that are descriptors.
  SmallVector<Value, 4> buffers;

private:
  bool add(Effect kind, ValueRange values) {
    for (Value value : values)
      result.effects.push_back({kind, value});
    return true;
  }
  bool update(ValueRange values) {
    return add(Effect::Read, values) && add(Effect::Write, values);
  }
  bool start(Event kind, StringRef queue, ValueRange values, bool byProxy) {
    for (Value value : values)
      result.async.push_back({kind, queue, value, {}, 0, byProxy});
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
  bool waitKey(StringRef queue, Key key) {
    result.async.push_back({Event::WaitKey, queue, {}, std::move(key)});
    return true;
  }

  bool aliasAll();
  bool readAllocation(OpKind kind);
  bool readBarrier();
  bool readCopyWait();
  bool readWgmma();
  bool readWgmmaWait();
  bool readMbarrier(OpKind kind);
  bool readMbarrierWait();
  void startSignalling(Event kind, Value buffer, Value mbarrier,
                       Value predicate);
  bool readTmaLoad();
  bool readTcgen05Mma();

  TritonModel &model;
  Operation *op;
};

} // namespace

bool EffectReader::aliasAll() {
  for (Value view : op->getResults())
    if (isMemDesc(view.getType()))
      for (Value source : buffers)
        result.effects.push_back({Effect::Alias, view, source});
  return true;
}

/// An unknown op may start an access of any kind and length, or hand the
/// address to another block.
void EffectReader::doubt() {
  result = {};
  result.isGuess = true;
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

bool EffectReader::readBarrier() {
  // Newer forms of `gpu.barrier` may name a narrower scope or other spaces.
  bool ordersShared =
      op->getName().getStringRef() == "ttg.barrier"
          ? (getInteger(op, "addrSpace").value_or(0) & kLocalAddressSpace) != 0
          : !op->getAttr("address_spaces") && !op->getAttr("scope");
  if (ordersShared && op->getNumOperands() == 0)
    result.sync = Sync::Barrier;
  return buffers.empty();
}

/// On AMD a wait may count instructions and not groups, so only a wait for all
/// says anything.
bool EffectReader::readCopyWait() {
  std::optional<int64_t> pending = getInteger(op, "num");
  if (!pending)
    pending = getInteger(op, "num_inst");
  if (pending == 0 || !model.isAmd())
    waitGroups(kCopies, pending);
  return buffers.empty();
}

bool EffectReader::readWgmma() {
  start(Event::Read, kWgmmas, buffers, /*byProxy=*/true);
  commit(kWgmmas);
  return getInteger(op, "isAsync") == 1 || waitGroups(kWgmmas, 0);
}

/// The wait passes its operands on, and keeps the descriptors among them alive.
bool EffectReader::readWgmmaWait() {
  if (op->getNumOperands() != op->getNumResults())
    return false;
  for (auto [input, output] : llvm::zip(op->getOperands(), op->getResults()))
    if (isMemDesc(input.getType()))
      result.effects.push_back({Effect::Alias, output, input});
  return add(Effect::Read, buffers) &&
         waitGroups(kWgmmas, getInteger(op, "pendings"));
}

bool EffectReader::readMbarrier(OpKind kind) {
  if (buffers.size() != 1)
    return false;
  add(Effect::Write, buffers);
  Key key = getMbarrierKey(buffers.front());
  if (kind == OpKind::MbarrierInvalidate)
    return waitKey(kMbarriers, std::move(key));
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
  Value predicate = groups[2].empty() ? nullptr : groups[2].front();
  return update(groups[0]) && add(Effect::Read, groups[3]) &&
         waitKey(kUntilWait, getMbarrierKey(groups[0].front(), predicate));
}

/// Which wait of a pipelined loop ends an access depends on slots and phases
/// that are counted at run time. Its buffer's dealloc is the safe end, and only
/// a buffer without one is followed to a wait on the same mbarrier.
void EffectReader::startSignalling(Event kind, Value buffer, Value mbarrier,
                                   Value predicate) {
  AsyncEvent event{kind, kUntilWait, buffer, {}, 0, /*asyncProxy=*/true};
  if (Value root = model.getRoot(buffer); root && isDeallocated(root)) {
    event.queue = kUntilDealloc;
    event.key = {root};
  } else if (mbarrier) {
    event.key = getMbarrierKey(mbarrier, predicate);
    event.predicate = predicate;
  }
  result.async.push_back(std::move(event));
}

/// The last operands are the mbarrier, the destination and a predicate.
bool EffectReader::readTmaLoad() {
  ValueRange last = ValueRange(op->getOperands()).take_back(3);
  if (last.size() != 3 || !llvm::equal(buffers, last.take_front(2)))
    return false;
  result.sync = Sync::Signal;
  startSignalling(Event::Write, last[1], last[0], last[2]);
  return update(last[0]);
}

/// The last groups are a predicate, mbarriers, and a predicate for each.
bool EffectReader::readTcgen05Mma() {
  SmallVector<ValueRange> groups = getOperandGroups(op);
  if (groups.size() < 3)
    return false;
  ArrayRef<ValueRange> last = ArrayRef(groups).take_back(3);
  if (last[0].size() != 1 || last[1].size() != last[2].size())
    return false;
  Value predicate = last[0].front();
  Value signalled;
  for (auto [mbarrier, condition] : llvm::zip(last[1], last[2]))
    if (!signalled && (condition == predicate || isTrue(condition)))
      signalled = mbarrier;
  for (Value buffer : buffers)
    if (!llvm::is_contained(last[1], buffer))
      startSignalling(Event::Read, buffer, signalled, predicate);
  result.sync = Sync::Signal;
  return update(last[1]);
}

bool EffectReader::read() {
  switch (OpKind kind = getKind(op)) {
  case OpKind::Allocate:
  case OpKind::State:
  case OpKind::Opaque:
    return readAllocation(kind);
  case OpKind::Deallocate:
    return add(Effect::Free, buffers) &&
           waitKey(kUntilDealloc, Key(ArrayRef(buffers)));
  case OpKind::Reinterpret:
    // The new layout may need more alignment than the buffer was made with.
    for (Value view : op->getResults())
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
    if (Value whole =
            buffers.size() == 1 ? getWholeBuffer(buffers[0]) : nullptr)
      return add(Effect::Overwrite, whole);
    return add(Effect::Write, buffers);
  case OpKind::Update:
  case OpKind::TensorMemory:
    return update(buffers);
  case OpKind::Barrier:
    return readBarrier();
  case OpKind::ProxyFence:
    result.sync = Sync::ProxyFence;
    return buffers.empty();
  case OpKind::Copy:
    return start(Event::Write, kCopies, buffers, /*byProxy=*/false);
  case OpKind::CopyCommit:
    return commit(kCopies) && buffers.empty();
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
    result.sync = Sync::Signal;
    return update(buffers);
  case OpKind::MbarrierWait:
    return readMbarrierWait();
  case OpKind::TmaLoad:
    return readTmaLoad();
  case OpKind::TmaStore:
    return start(Event::Read, kTmaStores, buffers, /*byProxy=*/true) &&
           commit(kTmaStores);
  case OpKind::TmaStoreWait:
    return waitGroups(kTmaStores, getInteger(op, "pendings")) &&
           buffers.empty();
  case OpKind::Tcgen05Mma:
    return readTcgen05Mma();
  case OpKind::Tcgen05Copy:
    if (!buffers.empty())
      startSignalling(Event::Read, buffers.front(), nullptr, nullptr);
    return !buffers.empty() && update(ArrayRef(buffers).drop_front());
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
    reader.doubt();
  return std::move(reader.result);
}

bool TritonModel::isDoubtful(Operation *op) {
  EffectReader reader(*this, op);
  return !reader.buffers.empty() && !reader.read();
}

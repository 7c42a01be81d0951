//===- Handoffs.cpp - A producer's signals and a consumer's waits ---------===//

#include "smem/Models/Handoffs.h"

#include "smem/Dialect/Compatibility.h"
#include "smem/Dialect/OpForms.h"
#include "smem/Models/Counters.h"
#include "smem/Models/Indices.h"
#include "smem/Models/Linkage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;

static constexpr unsigned kLanesPerWarp = 32;
static constexpr int64_t kMaxBlockThreads = 1024;
static constexpr int64_t kLastNamedBarrier = 15;

static bool isBlockBarrier(Model &model, Operation *op) {
  return isa<SyncOpInterface>(op) && model.getEffects(op).sync == Sync::Barrier;
}

/// Whether a proof may rest on `op`.
static bool isHandoffOp(Operation *op) {
  return isa<gpu::BarrierOp, NVVM::BarrierOp, NVVM::BarrierArriveOp>(op) ||
         isReducingBarrier(op) ||
         (isa<SyncOpInterface, AsyncOpInterface>(op) &&
          isa_and_present<nvgpu::NVGPUDialect>(op->getDialect()));
}

bool Handoff::holdsIf(Model &model, function_ref<bool(Value)> isUniform) const {
  return llvm::all_of(
             controls,
             [&](Value value) { return isAgreed(model, value, isUniform); }) &&
         llvm::all_of(consumerWaits, [&](Operation *op) {
           return model.releasesTogether(op, model.getEffects(op).sync,
                                         isUniform) ||
                  (op->getBlock() == wait.arm && isConsumerBarrier(model, op));
         });
}

bool Handoff::covers(Operation *op, bool isAsync) const {
  if (isAsync)
    return llvm::is_contained(loads, op);
  Block *block = arrival.loop ? arrival.loop : arrival.arm;
  Operation *holder = block->findAncestorOpInBlock(*op);
  return allProducersArrive && holder &&
         holder->isBeforeInBlock(block->findAncestorOpInBlock(*arrival.op));
}

bool Handoff::followsRejoin(Operation *op) const {
  Operation *holder =
      rejoin ? rejoin->getBlock()->findAncestorOpInBlock(*op) : nullptr;
  return holder && rejoin->isBeforeInBlock(holder);
}

bool Handoff::isConsumerBarrier(Model &model, Operation *op) const {
  auto named = dyn_cast<NVVM::BarrierOp>(op);
  if (!named || !named.getBarrierId() || !named.getNumberOfThreads())
    return isBlockBarrier(model, op);
  std::optional<int64_t> id = getConstantIntValue(named.getBarrierId());
  auto isOthers = [&](auto other) {
    return other && other->getBlock() != wait.arm &&
           (other.getBarrierId() ? getConstantIntValue(other.getBarrierId())
                                 : 0) == id;
  };
  return id > 0 &&
         getConstantIntValue(named.getNumberOfThreads()) == numConsumers &&
         !containsOp(model.getFunctionOf(op), [&](Operation *other) {
           return isOthers(dyn_cast<NVVM::BarrierOp>(other)) ||
                  isOthers(dyn_cast<NVVM::BarrierArriveOp>(other));
         });
}

/// The functions of NVIDIA's math library use no barrier.
static bool callsLibdevice(Operation *op) {
  auto callee =
      dyn_cast<SymbolRefAttr>(cast<CallOpInterface>(op).getCallableForCallee());
  auto function = dyn_cast_or_null<CallableOpInterface>(
      cast<CallOpInterface>(op).resolveCallable());
  return callee && function && !function.getCallableRegion() &&
         callee.getLeafReference().strref().starts_with("__nv_");
}

namespace {

class HandoffFinder {
public:
  HandoffFinder(Model &model, Operation *kernel, BlockSize size)
      : model(model), top(&kernel->getRegion(0).front()), size(*size),
        indices(/*hasThreads=*/true, size, kLanesPerWarp) {}

  SmallVector<Handoff, 0> run() {
    SmallVector<Handoff, 0> found;
    for (auto create : top->getOps<nvgpu::MBarrierCreateOp>()) {
      SmallVector<Operation *> users = llvm::to_vector(create->getUsers());
      for (Operation *arrival : users)
        for (Operation *wait : users)
          if (std::optional<Handoff> handoff = match(arrival, wait, users))
            found.push_back(std::move(*handoff));
    }
    // The order of users differs between parsed and built IR.
    llvm::sort(found, [&](const Handoff &a, const Handoff &b) {
      return std::pair(getPosition(a.wait.op), getPosition(a.arrival.op)) <
             std::pair(getPosition(b.wait.op), getPosition(b.arrival.op));
    });
    return found.empty() || !findFreeBarrier(found) ? decltype(found)() : found;
  }

private:
  size_t getPosition(Operation *op) {
    if (positions.empty())
      top->walk([&](Operation *each) {
        positions.try_emplace(each, positions.size());
      });
    return positions.at(op);
  }

  static Value getIndex(Operation *op) {
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case<nvgpu::MBarrierArriveOp, nvgpu::MBarrierArriveExpectTxOp,
              nvgpu::MBarrierInitOp, nvgpu::TmaAsyncLoadOp>(
            [](auto user) { return user.getMbarId(); })
        .Default(nullptr);
  }

  /// Only branches and one loop may lie around `op`. The arm is the innermost
  /// around both, but without a loop the outermost that lacks the `wait`.
  std::optional<Handoff::Side> getSide(Operation *op, Value index,
                                       Operation *wait) const {
    Handoff::Side side{op, index, nullptr, nullptr};
    for (Block *block = op->getBlock(); block != top;
         block = block->getParentOp()->getBlock()) {
      Operation *parent = block->getParentOp();
      if (isa<scf::ForOp>(parent) && !side.loop) {
        side.loop = block;
        side.arm = nullptr;
        continue;
      }
      if (!block->getParent()->hasOneBlock() ||
          !(isa<scf::IfOp>(parent) ||
            (isa<ConcurrentOpInterface>(parent) && parent->getBlock() == top)))
        return std::nullopt;
      if (!side.arm || (!side.loop && !block->findAncestorOpInBlock(*wait)))
        side.arm = block;
    }
    return side.arm ? std::optional(side) : std::nullopt;
  }

  /// By linear id, the threads for which `role` may hold. `ids` are their
  /// indices in each dimension. Says also whether that is exact.
  std::pair<llvm::BitVector, bool> evaluate(Role role, ArrayRef<Index> ids) {
    IndexAlgebra &algebra = indices.getAlgebra();
    Index condition = indices.get(role.first);
    SmallVector<const Index *> parts(llvm::make_pointer_range(ids));
    size_t numIds = algebra.getSupport(parts).size();
    parts.push_back(&condition);
    SmallVector<unsigned> support = algebra.getSupport(parts);
    int64_t count = 1;
    for (const Index &id : ids)
      count *= id.high + 1;
    auto isVariable = [&](unsigned atom) {
      return algebra.getAtom(atom).kind == IndexAlgebra::Kind::Variable;
    };
    llvm::BitVector threads(count, true);
    if (!condition.isKnown ||
        static_cast<size_t>(llvm::count_if(support, isVariable)) != numIds)
      return {threads, false};
    algebra.enumerate(support, [&](IndexAlgebra::Evaluator get) {
      int64_t linear = 0;
      for (const Index &id : llvm::reverse(ids))
        linear = linear * (id.high + 1) + get(id);
      threads[linear] = get(condition) == role.second;
    });
    return {threads, true};
  }

  SmallVector<Index, 3> getThreadIds() const {
    return {indices.getThreadId(0), indices.getThreadId(1),
            indices.getThreadId(2)};
  }

  static void addConjuncts(Role role, SmallVectorImpl<Role> &roles,
                           unsigned depth = 4) {
    auto both = role.first.getDefiningOp<arith::AndIOp>();
    if (!both || !role.second || depth == 0)
      return roles.push_back(role);
    for (Value operand : both->getOperands())
      addConjuncts({operand, true}, roles, depth - 1);
  }

  static bool isElected(Role role) {
    auto elect = role.first.getDefiningOp<NVVM::ElectSyncOp>();
    return role.second && elect && elect->getNumOperands() == 0;
  }

  /// At most this many threads run `block` with a true `predicate`.
  int64_t countThreads(Block *block, Value predicate = nullptr) {
    SmallVector<Role> roles;
    if (predicate)
      addConjuncts({predicate, true}, roles);
    SmallVector<SmallVector<Index, 3>, 2> numberings = {getThreadIds()};
    for (; block != top; block = block->getParentOp()->getBlock()) {
      if (std::optional<Role> guard = getGuard(block))
        addConjuncts(*guard, roles);
      if (!model.isConcurrent(block->getParentOp()))
        continue;
      if (Index id = indices.getGroupIndex(*block->getParent());
          id.isKnown && id.high < kMaxBlockThreads)
        numberings.push_back({id});
    }
    int64_t count = llvm::product_of(size);
    for (ArrayRef<Index> ids : numberings) {
      llvm::BitVector threads(kMaxBlockThreads, true);
      for (Role role : roles)
        threads &= evaluate(role, ids).first;
      // One lane of each warp is elected.
      if (ids.size() != 1 && llvm::any_of(roles, isElected))
        for (unsigned id : llvm::seq(threads.size()))
          if (threads[id])
            threads.reset(id + 1, llvm::alignTo(id + 1, kLanesPerWarp));
      count = std::min<int64_t>(
          {count, threads.count(), ids.size() == 1 ? ids[0].high + 1 : count});
    }
    return count;
  }

  /// The threads that may run `block`, by the guards that depend on nothing but
  /// thread ids. Adds the other guards to `others`.
  llvm::BitVector findThreads(Block *block, SmallVectorImpl<Value> &others) {
    llvm::BitVector threads(llvm::product_of(size), true);
    SmallVector<Role> roles;
    for (; block != top; block = block->getParentOp()->getBlock())
      if (std::optional<Role> guard = getGuard(block))
        addConjuncts(*guard, roles);
    for (Role role : roles) {
      auto [admitted, isExact] = evaluate(role, getThreadIds());
      threads &= admitted;
      if (!isExact)
        others.push_back(role.first);
    }
    return threads;
  }

  /// A named barrier counts whole warps.
  bool findConsumers(Handoff &handoff) {
    Operation *holder = handoff.wait.arm->getParentOp();
    llvm::BitVector threads = findThreads(handoff.wait.arm, handoff.controls);
    if (!model.isConcurrent(holder)) {
      handoff.numConsumers = threads.count();
      if (holder->getParentOfType<ConcurrentOpInterface>() || threads.none() ||
          threads.size() % kLanesPerWarp != 0 ||
          llvm::any_of(llvm::seq(threads.size()), [&](unsigned id) {
            return threads[id] != threads[id - id % kLanesPerWarp];
          }))
        return false;
    }
    return !containsOp(top->getParentOp(), [&](Operation *op) {
      return op != handoff.wait.op && isWait(model.getEffects(op).sync) &&
             getPosition(op) < getPosition(holder) &&
             !addWait(op, threads, handoff);
    });
  }

  /// Notes a wait that `consumers` may run. Fails if it is unknown which do.
  bool addWait(Operation *op, const llvm::BitVector &consumers,
               Handoff &handoff) {
    Operation *holder = handoff.wait.arm->getParentOp();
    SmallVector<Value> ignored;
    if ((holder->isAncestor(op) && !handoff.getConsumerOp(op)) ||
        !findThreads(op->getBlock(), ignored).anyCommon(consumers))
      return true;
    handoff.consumerWaits.push_back(op);
    for (op = op->getParentOp(); !op->isAncestor(holder);
         op = op->getParentOp()) {
      if (!isa<scf::IfOp, scf::ForOp>(op))
        return false;
      llvm::append_range(handoff.controls, op->getOperands().take_front(3));
    }
    return true;
  }

  static bool matchLoops(Handoff &handoff) {
    if (!handoff.arrival.loop || !handoff.wait.loop)
      return handoff.arrival.loop == handoff.wait.loop;
    auto a = cast<scf::ForOp>(handoff.arrival.loop->getParentOp());
    auto b = cast<scf::ForOp>(handoff.wait.loop->getParentOp());
    handoff.controls.push_back(a.getUpperBound());
    return getConstantIntValue(a.getLowerBound()) && a.getConstantStep() &&
           a.getUnsignedCmp() == b.getUnsignedCmp() &&
           llvm::equal(a->getOperands().take_front(3),
                       b->getOperands().take_front(3),
                       [](Value x, Value y) { return isComputedAlike(x, y); });
  }

  /// The most bytes that one iteration loads by `op`, if the arrival is for it.
  std::optional<int64_t> getLoadedBytes(Operation *op, const Handoff &handoff) {
    auto load = dyn_cast<nvgpu::TmaAsyncLoadOp>(op);
    if (!load || load->getBlock() != handoff.arrival.op->getBlock() ||
        !isEqualConstantIntOrValue(load.getMbarId(), handoff.arrival.index))
      return std::nullopt;
    MemRefType tile = load.getDst().getType();
    if (!tile.hasStaticShape() || !tile.getElementType().isIntOrFloat())
      return std::nullopt;
    return countThreads(op->getBlock(), load.getPredicate()) *
           llvm::divideCeilSigned(
               tile.getNumElements() * tile.getElementTypeBitWidth(), 8);
  }

  /// Accounts for all other users of the mbarriers.
  bool addUsers(Handoff &handoff, ArrayRef<Operation *> users) {
    auto expect = dyn_cast<nvgpu::MBarrierArriveExpectTxOp>(handoff.arrival.op);
    int64_t arriving = countThreads(handoff.arrival.op->getBlock(),
                                    expect ? expect.getPredicate() : nullptr);
    handoff.allProducersArrive = arriving == countThreads(handoff.arrival.arm);
    int64_t bytesLeft =
        expect ? indices.get(expect.getTxcount()).getConstant().value_or(0) : 0;
    bytesLeft = std::min<int64_t>(bytesLeft, INT32_MAX) * arriving;
    for (Operation *user : users) {
      if (user == handoff.arrival.op ||
          isa<nvgpu::MBarrierTryWaitParityOp, nvgpu::MBarrierTestWaitOp>(
              user) ||
          (isa<nvgpu::MBarrierGetOp>(user) && model.getEffects(user).isEmpty()))
        continue;
      if (auto load = dyn_cast<nvgpu::TmaAsyncLoadOp>(user);
          load && load.getMulticastMask())
        return false;
      if (std::optional<int64_t> bytes = getLoadedBytes(user, handoff)) {
        handoff.loads.push_back(user);
        bytesLeft -= *bytes;
        continue;
      }
      if (auto init = dyn_cast<nvgpu::MBarrierInitOp>(user);
          init && getConstantIntValue(init.getCount()) >= arriving &&
          precedesArms(init, handoff))
        continue;
      Value index = getIndex(user);
      if (!index || !getConstantIntValue(index))
        return false;
      handoff.otherIndices.push_back(*getConstantIntValue(index));
    }
    return bytesLeft >= 0;
  }

  bool precedesArms(Operation *op, const Handoff &handoff) {
    return llvm::all_of(std::array{handoff.arrival.arm, handoff.wait.arm},
                        [&](Block *arm) {
                          Operation *holder = arm->getParentOp();
                          return !holder->isAncestor(op) &&
                                 getPosition(op) < getPosition(holder);
                        });
  }

  std::optional<Handoff> match(Operation *arrival, Operation *op,
                               ArrayRef<Operation *> users) {
    auto wait = dyn_cast<nvgpu::MBarrierTryWaitParityOp>(op);
    if (!wait ||
        !isa<nvgpu::MBarrierArriveOp, nvgpu::MBarrierArriveExpectTxOp>(arrival))
      return std::nullopt;
    auto producer = getSide(arrival, getIndex(arrival), wait);
    auto consumer = getSide(wait, wait.getMbarId(), wait);
    if (!producer || !consumer || producer->arm->findAncestorOpInBlock(*wait) ||
        consumer->arm->findAncestorOpInBlock(*arrival) ||
        wait->getBlock() != (consumer->loop ? consumer->loop : consumer->arm))
      return std::nullopt;
    Handoff handoff{*producer, *consumer, wait.getPhaseParity()};
    if (!matchLoops(handoff) || !findConsumers(handoff) ||
        !addUsers(handoff, users))
      return std::nullopt;
    Operation *next = top->findAncestorOpInBlock(*wait);
    if (Operation *other = top->findAncestorOpInBlock(*arrival);
        next->isBeforeInBlock(other))
      next = other;
    while (next && !isBlockBarrier(model, next))
      next = next->getNextNode();
    handoff.rejoin = next;
    return handoff;
  }

  /// Fails also if there is code that may do anything to a barrier.
  bool findFreeBarrier(MutableArrayRef<Handoff> handoffs) {
    DenseSet<int64_t> used;
    auto hasUnknownId = [&](auto barrier) {
      Value id = barrier ? barrier.getBarrierId() : nullptr;
      used.insert(id ? getConstantIntValue(id).value_or(0) : 0);
      return id && !getConstantIntValue(id);
    };
    if (containsOp(top->getParentOp(), [&](Operation *op) {
          OpEffects effects = model.getEffects(op);
          return (isa<CallOpInterface>(op) ? !callsLibdevice(op)
                                           : model.isUnknown(op)) ||
                 effects.polls || effects.sync == Sync::Exit ||
                 (isHandoffOp(op) && !hasKnownForm(op)) ||
                 hasUnknownId(dyn_cast<NVVM::BarrierOp>(op)) ||
                 hasUnknownId(dyn_cast<NVVM::BarrierArriveOp>(op));
        }))
      return false;
    DenseMap<Block *, int64_t> barriers;
    int64_t free = kLastNamedBarrier + 1;
    for (Handoff &handoff : handoffs) {
      auto [entry, isNew] = barriers.try_emplace(handoff.wait.arm);
      while (isNew && used.contains(--free))
        continue;
      handoff.freeBarrier = isNew ? entry->second = free : entry->second;
    }
    return free > 0;
  }

  Model &model;
  Block *top;
  std::array<int64_t, 3> size;
  Indices indices;
  DenseMap<Operation *, size_t> positions;
};

} // namespace

SmallVector<Handoff, 0> smem::findHandoffs(Model &model, Operation *kernel) {
  if (!model.isKernel(kernel) || !kernel->getRegion(0).hasOneBlock())
    return {};
  BlockSize size = model.getBlockSize(kernel);
  if (!size || llvm::product_of(*size) > kMaxBlockThreads)
    return {};
  return HandoffFinder(model, kernel, size).run();
}

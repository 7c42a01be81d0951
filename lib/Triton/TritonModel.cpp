//===- TritonModel.cpp - Triton's buffers, functions and branches ---------===//

#include "TritonModel.h"

#include "smem/Dialect/Attributes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

TritonModel::TritonModel(Operation *module, std::optional<TensorView> view)
    : Model(StringAttr::get(module->getContext(),
                            view ? kTensorMemorySizeAttr : kSharedAttr)),
      module(module), view(view),
      amd(getString(module, "ttg.target").starts_with("hip:")),
      tensorWaits(view && contains(module, OpKind::TensorWait)) {
  for (Operation &op : module->getRegion(0).getOps())
    if (TritonModel::isFunction(&op))
      functions[op.getAttr("sym_name")] = &op;
  queues = std::make_unique<Queues>(*this, module);
  if (!view)
    return;
  module->walk([&](Operation *op) {
    if (getKind(op) == OpKind::TensorAllocate)
      tensorNumbers.try_emplace(op, tensorNumbers.size());
  });
  tied.grow(tensorNumbers.size());
  for (auto [a, b] : findTies())
    tied.join(tensorNumbers[a], tensorNumbers[b]);
}

//===--- Buffers ----------------------------------------------------------===//

LogicalResult TritonModel::getSites(Operation *op,
                                    SmallVectorImpl<Site> &sites) {
  if (view && getKind(op) == OpKind::TensorAllocate)
    addTensorSite(op, sites);
  if (view || !op->getDiscardableAttr(kAllocationOffset) ||
      getKind(op) == OpKind::Call)
    return success();
  Site site{Site::Kind::Scratch, op, op->getLoc()};
  if (llvm::is_contained({OpKind::Allocate, OpKind::State, OpKind::Opaque},
                         getKind(op))) {
    site.kind = Site::Kind::Allocation;
    site.value = op->getResult(0);
  }
  site.size = *getInteger(op, kAllocationSize);
  site.alignment = *getInteger(op, kAllocationAlignment);
  site.pinnedOffset = getInteger(op, kPinnedOffsetAttr);
  site.existingOffset = getInteger(op, kTritonOffsetAttr);
  // Opaque scratch is exposed, and so has one instance for the whole kernel.
  site.reallocates = getKind(op) != OpKind::Opaque;
  sites.push_back(site);
  return success();
}

/// Triton before 3.8 does not order the accesses of buffers that share columns.
/// So it is trusted only with the instances of each one, as a host would be
/// that has put all buffers far apart.
void TritonModel::addTensorSite(Operation *op, SmallVectorImpl<Site> &sites) {
  TensorPlace place = *getTensorPlace(op);
  if (!meet(place.half, view->half))
    return;
  unsigned number = tensorNumbers.lookup(op);
  Site site{Site::Kind::Allocation, op, op->getLoc(), op->getResult(0)};
  site.size = place.columns;
  site.alignment = kColumnAlignment;
  site.reallocates = true;
  site.existingOffset = int64_t(number + 1) << 2 * kColumnBits;
  site.half = {place.half, tied.findLeader(number) + 1};
  sites.push_back(site);
}

/// Appends what `argument` may be given. Fails where that is not known.
static LogicalResult addSources(BlockArgument argument,
                                llvm::SetVector<Value> &values) {
  if (argument.getOwner()->isEntryBlock())
    return failure();
  for (Block *source : argument.getOwner()->getPredecessors()) {
    SmallVector<Jump, 2> jumps = getBranchJumps(&source->back());
    if (jumps.empty())
      return failure();
    for (const Jump &jump : jumps)
      if (jump.block == argument.getOwner())
        values.insert(jump.flows[argument.getArgNumber()].first);
  }
  return success();
}

/// The allocations that `view` may refer to; none if they are not known.
static SmallVector<Value, 1> findRoots(Value view) {
  SmallVector<Value, 1> roots;
  llvm::SetVector<Value> values;
  values.insert(view);
  for (size_t next = 0; next < values.size(); ++next) {
    Value value = values[next];
    Operation *op = value.getDefiningOp();
    if (!op) {
      if (failed(addSources(cast<BlockArgument>(value), values)))
        return {};
    } else if (isAllocation(getKind(op))) {
      roots.push_back(value);
    } else if (llvm::is_contained({OpKind::Index, OpKind::Subview,
                                   OpKind::Rearrange, OpKind::Reinterpret,
                                   OpKind::Select},
                                  getKind(op))) {
      for (Value operand : op->getOperands())
        if (isMemDesc(operand.getType()))
          values.insert(operand);
    } else {
      return {};
    }
  }
  return roots;
}

Value TritonModel::getRoot(Value view) {
  auto [entry, isNew] = roots.try_emplace(view);
  if (isNew)
    if (SmallVector<Value, 1> all = findRoots(view); all.size() == 1)
      entry->second = all.front();
  return entry->second;
}

//===--- Tensor memory ----------------------------------------------------===//

static SmallVector<Value> getTensorOperands(Operation *op) {
  return llvm::filter_to_vector(ValueRange(op->getOperands()), [](Value value) {
    return isInTensorMemory(value.getType());
  });
}

std::vector<std::pair<Operation *, Operation *>> TritonModel::findTies() {
  std::vector<std::pair<Operation *, Operation *>> ties;
  module->walk([&](Operation *op) {
    SmallVector<Value> operands = getTensorOperands(op);
    if (getKind(op) != OpKind::Tcgen05Mma || operands.size() < 2)
      return;
    llvm::SetVector<Operation *> allocations;
    for (Value operand : operands)
      for (Value root : findRoots(operand))
        if (tensorNumbers.contains(root.getDefiningOp()))
          allocations.insert(root.getDefiningOp());
    for (Operation *other : allocations)
      if (other != allocations.front())
        ties.emplace_back(allocations.front(), other);
  });
  return ties;
}

/// Before 3.9, Triton lets a reinterpreted buffer have more lanes than its
/// allocation. Nothing says that a multiply reads only one half for its scales.
static bool mayLeaveItsHalf(Operation *op) {
  return llvm::any_of(getTensorOperands(op), [&](Value view) {
    bool isScales = getKind(op) == OpKind::Tcgen05Mma &&
                    cast<OpaqueType>(view.getType())
                        .getTypeData()
                        .contains("tensor_memory_scales_encoding");
    if (!isScales && getKind(op) != OpKind::Reinterpret)
      return false;
    SmallVector<Value, 1> roots = findRoots(view);
    return roots.empty() || llvm::any_of(roots, [](Value root) {
             return getInteger(root.getDefiningOp(), kLanesAttr) != kAllLanes;
           });
  });
}

std::optional<Reason> TritonModel::findTensorObstacle(const WorkingCopy &copy) {
  if (!copy.obstacles.empty())
    return copy.obstacles.front();
  Operation *kernel = getFunctionOf(copy.tensorBuffers.front());
  auto explain = [&](Operation *op) -> StringRef {
    SmallVector<Value> operands = getTensorOperands(op);
    bool allocates = getKind(op) == OpKind::TensorAllocate;
    if (!allocates && operands.empty())
      return "";
    // Addresses count from the kernel's allocation, and not from a frame.
    if (!kernel || !isKernel(kernel) || getFunctionOf(op) != kernel)
      return "it is used outside the kernel's own body";
    if (allocates && !getTensorPlace(op))
      return "the place or the size of this buffer is not given";
    if (hasUnknownEffects(op))
      return "an op that is unknown, or has an unknown form, takes a buffer";
    if (getKind(op) == OpKind::Tcgen05Mma &&
        llvm::any_of(operands,
                     [](Value one) { return findRoots(one).empty(); }))
      return "it is not known which buffers this multiply takes";
    if (mayLeaveItsHalf(op))
      return "this op may reach both halves through a buffer of 64 lanes";
    return "";
  };
  std::optional<Reason> first;
  module->walk([&](Operation *op) {
    if (StringRef why = first ? "" : explain(op); !why.empty())
      first = {op->getLoc(), why.str()};
  });
  return first;
}

//===--- Functions --------------------------------------------------------===//

bool TritonModel::isFunction(Operation *op) const {
  return op->getNumRegions() == 1 && !op->getRegion(0).empty() &&
         getKind(op) == OpKind::Function;
}

bool TritonModel::isKernel(Operation *function) const {
  return getString(function, "sym_visibility") != "private";
}

ValueRange TritonModel::getParameters(Operation *function) const {
  return function->getRegion(0).getArguments();
}

std::optional<Call> TritonModel::getCall(Operation *op) {
  if (getKind(op) != OpKind::Call)
    return std::nullopt;
  auto name = op->getAttrOfType<FlatSymbolRefAttr>("callee");
  Operation *callee = name ? functions.lookup(name.getAttr()) : nullptr;
  if (!callee || getParameters(callee).size() != op->getNumOperands())
    return std::nullopt;
  return Call{callee, op->getOperands()};
}

//===--- Control flow -----------------------------------------------------===//

static Jump makeJump(Block *block, ValueRange sources, ValueRange targets) {
  Jump jump{block};
  for (auto [source, target] : llvm::zip(sources, targets))
    jump.flows.emplace_back(source, target);
  return jump;
}

SmallVector<Jump, 2> triton::getBranchJumps(Operation *op) {
  SmallVector<ValueRange> groups;
  Value condition;
  if (getKind(op) == OpKind::Branch) {
    groups.emplace_back(op->getOperands());
  } else if (getKind(op) == OpKind::ConditionalBranch) {
    groups = getOperandGroups(op);
    if (groups.size() != 3 || groups.front().size() != 1)
      return {};
    condition = groups.front().front();
    groups.erase(groups.begin());
  }
  if (groups.size() != op->getNumSuccessors())
    return {};
  SmallVector<Jump, 2> jumps;
  for (auto [block, sources] : llvm::zip(op->getSuccessors(), groups)) {
    if (sources.size() != block->getNumArguments())
      return {};
    Jump &jump =
        jumps.emplace_back(makeJump(block, sources, block->getArguments()));
    jump.condition = condition;
    jump.conditionHolds = jumps.size() == 1;
  }
  return jumps;
}

RegionFlow TritonModel::getRegionFlow(Operation *op) const {
  return getKind(op) == OpKind::Groups ? RegionFlow::Concurrent
                                       : Model::getRegionFlow(op);
}

/// Every warp is in one of the groups, so no jump passes them by.
SmallVector<Jump, 2> TritonModel::getEntries(Operation *op) const {
  if (getKind(op) != OpKind::Groups)
    return Model::getEntries(op);
  SmallVector<Jump, 2> jumps;
  for (Region &region : op->getRegions())
    jumps.push_back({&region.front()});
  return jumps;
}

SmallVector<Jump, 2> TritonModel::getExits(Block &block) const {
  if (block.empty())
    return Model::getExits(block);
  Operation *last = &block.back();
  if (SmallVector<Jump, 2> jumps = getBranchJumps(last); !jumps.empty())
    return jumps;
  Operation *parent = block.getParentOp();
  if (last->getNumSuccessors() == 0 && getKind(parent) == OpKind::Groups)
    return {makeJump(nullptr, last->getOperands(), parent->getResults())};
  return Model::getExits(block);
}

SmallVector<Value> TritonModel::getControlOperands(Operation *op) const {
  SmallVector<Jump, 2> jumps = getBranchJumps(op);
  if (jumps.empty())
    return Model::getControlOperands(op);
  if (Value condition = jumps.front().condition)
    return {condition};
  return {};
}

Uniformity TritonModel::getUniformity(Operation *op) {
  if (op->getNumRegions() != 0)
    return Model::getUniformity(op);
  return mayVaryByThread(op) ? Uniformity::Varying : Uniformity::FromOperands;
}

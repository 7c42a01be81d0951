//===- Control.cpp - Where control and values go --------------------------===//

#include "smem/Models/Mappings.h"

#include "smem/Dialect/Compatibility.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Async/IR/Async.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace smem;

/// Whether each run of the body has a block of threads, and so a memory, of its
/// own.
static bool isMappedToBlocks(Operation *op) {
  return getMappingLevel(op) == MappingLevel::Blocks;
}

static bool hasKnownTerminators(Operation *op) {
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (block.empty() ||
          (block.hasNoSuccessors() &&
           !isa<RegionBranchTerminatorOpInterface>(block.back())))
        return false;
  return true;
}

/// Whether `op` says where each reference among its results and its regions'
/// arguments comes from. `gpu.warp_execute_on_lane_0`, for one, does not.
static bool explainsReferences(const Model &model, RegionBranchOpInterface op) {
  SmallVector<Value> references = model.getReferences(op->getResults());
  for (Region &region : op->getRegions())
    llvm::append_range(references, model.getReferences(region.getArguments()));
  if (references.empty())
    return true;

  SmallVector<RegionSuccessor> successors;
  for (RegionBranchPoint point : op.getAllRegionBranchPoints())
    op.getSuccessorRegions(point, successors);
  DenseSet<Value> inputs;
  for (const RegionSuccessor &successor : successors)
    inputs.insert_range(getSuccessorInputs(op, successor));
  return llvm::all_of(references,
                      [&](Value value) { return inputs.contains(value); });
}

RegionFlow Model::getRegionFlow(Operation *op) const {
  if (isa<ConcurrentOpInterface>(op))
    return RegionFlow::Concurrent;
  if (isMappedToBlocks(op))
    return RegionFlow::Branching;
  if (isa<scf::ForallOp, scf::ParallelOp, affine::AffineParallelOp,
          async::ExecuteOp>(op))
    return RegionFlow::Parallel;
  // These need no proof, which is slow for a switch with thousands of regions
  // and fails for an affine loop that never enters its body.
  if (isa<scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp,
          affine::AffineForOp, affine::AffineIfOp>(op))
    return RegionFlow::Branching;
  auto branch = dyn_cast<RegionBranchOpInterface>(op);
  return branch && hasKnownTerminators(op) && explainsReferences(*this, branch)
             ? RegionFlow::Branching
             : RegionFlow::Opaque;
}

static Jump makeJump(Block *block, ValueRange sources, ValueRange targets) {
  Jump jump{block};
  for (auto [source, target] : llvm::zip(sources, targets))
    jump.flows.emplace_back(source, target);
  return jump;
}

static Jump makeJump(RegionBranchOpInterface op,
                     const RegionSuccessor &successor, ValueRange sources) {
  Region *region = successor.getSuccessor();
  if (region && region->empty())
    return {};
  return makeJump(region ? &region->front() : nullptr, sources,
                  getSuccessorInputs(op, successor));
}

/// A jump on which any of the sources may reach any of the targets.
static Jump makeUnknownJump(const Model &model, Block *block,
                            ValueRange sources, ValueRange targets) {
  Jump jump{block};
  for (Value source : model.getReferences(sources))
    for (Value target : model.getReferences(targets))
      jump.flows.emplace_back(source, target);
  return jump;
}

static SmallVector<Jump, 2> getOpaqueJumps(const Model &model, Operation *op,
                                           ValueRange sources) {
  SmallVector<Jump, 2> jumps;
  for (Region &region : op->getRegions())
    if (!region.empty())
      jumps.push_back(makeUnknownJump(model, &region.front(), sources,
                                      region.getArguments()));
  jumps.push_back(makeUnknownJump(model, nullptr, sources, op->getResults()));
  return jumps;
}

/// Whether the path of a thread through the regions of `op` follows from its
/// operands alone, and each region is one block that only passes values on.
static bool isPlainRegionOp(Operation *op) {
  auto declared = dyn_cast<UniformityOpInterface>(op);
  return declared && declared.getUniformity() == Uniformity::FromOperands &&
         isa<RegionBranchOpInterface>(op) && !isa<ConcurrentOpInterface>(op) &&
         !op->hasTrait<OpTrait::HasParallelRegion>() &&
         llvm::all_of(op->getRegions(), [](Region &region) {
           return region.empty() ||
                  (region.hasOneBlock() && !region.front().empty() &&
                   region.front().back().hasTrait<OpTrait::ReturnLike>());
         });
}

std::optional<CountedLoop> smem::getCountedLoop(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return CountedLoop{loop.getLowerBound(), loop.getUpperBound(),
                       loop.getStep(), loop.getUnsignedCmp()};
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  if (!loop || op->getNumRegions() != 1 || !isPlainRegionOp(op) ||
      op->getRegion(0).getNumArguments() == 0 ||
      loop.getSingleInductionVar() != op->getRegion(0).getArgument(0))
    return std::nullopt;
  auto lower = loop.getSingleLowerBound(), upper = loop.getSingleUpperBound(),
       step = loop.getSingleStep();
  if (!lower || !upper || !step)
    return std::nullopt;
  return CountedLoop{*lower, *upper, *step};
}

std::optional<Role> smem::getGuard(Block *arm) {
  Operation *op = arm->getParentOp();
  if (auto choice = dyn_cast<scf::IfOp>(op))
    return Role(choice.getCondition(), arm == choice.thenBlock());
  if (op->getNumRegions() > 2 || !isPlainRegionOp(op))
    return std::nullopt;
  auto branch = cast<RegionBranchOpInterface>(op);
  SmallVector<RegionSuccessor> next;
  for (Region &region : op->getRegions())
    branch.getSuccessorRegions(region, next);
  if (llvm::any_of(next, std::mem_fn(&RegionSuccessor::getSuccessor)))
    return std::nullopt;
  for (OpOperand &operand : op->getOpOperands()) {
    if (!operand.get().getType().isInteger(1))
      continue;
    // Nothing unless this value alone decides.
    auto runsArm = [&](bool value) -> std::optional<bool> {
      SmallVector<Attribute> constants(op->getNumOperands());
      constants[operand.getOperandNumber()] =
          BoolAttr::get(op->getContext(), value);
      next.clear();
      branch.getEntrySuccessorRegions(constants, next);
      if (next.size() != 1)
        return std::nullopt;
      return next[0].getSuccessor() == arm->getParent();
    };
    std::optional<bool> ifTrue = runsArm(true), ifFalse = runsArm(false);
    if (ifTrue && ifFalse && *ifTrue != *ifFalse)
      return Role(operand.get(), *ifTrue);
  }
  return std::nullopt;
}

static bool runsAtLeastOnce(Operation *op) {
  std::optional<CountedLoop> loop = getCountedLoop(op);
  if (!loop)
    return false;
  std::optional<int64_t> lower = getConstantIntValue(loop->lower);
  std::optional<int64_t> upper = getConstantIntValue(loop->upper);
  return lower && upper && *lower >= 0 && *lower < *upper;
}

/// The last jump is that of the threads which are in no group.
static SmallVector<Jump, 2> getGroupEntries(ConcurrentOpInterface op) {
  SmallVector<Jump, 2> jumps;
  for (Region &region : op->getRegions())
    if (!region.empty())
      jumps.push_back(makeJump(&region.front(), op.getCaptures(region),
                               region.getArguments()));
  jumps.emplace_back();
  return jumps;
}

SmallVector<Jump, 2> Model::getEntries(Operation *op) const {
  if (auto concurrent = dyn_cast<ConcurrentOpInterface>(op))
    return getGroupEntries(concurrent);
  if (isMappedToBlocks(op))
    return {Jump{&op->getRegion(0).front()}};
  if (getRegionFlow(op) != RegionFlow::Branching)
    return getOpaqueJumps(*this, op, op->getOperands());

  auto branch = cast<RegionBranchOpInterface>(op);
  SmallVector<RegionSuccessor> successors;
  branch.getSuccessorRegions(RegionBranchPoint::parent(), successors);
  SmallVector<Jump, 2> jumps;
  for (const RegionSuccessor &successor : successors) {
    if (!successor.getSuccessor() && runsAtLeastOnce(op))
      continue;
    jumps.push_back(makeJump(branch, successor,
                             branch.getEntrySuccessorOperands(successor)));
  }
  Block *arm =
      jumps.size() == 2 ? jumps[jumps[0].block ? 0 : 1].block : nullptr;
  if (std::optional<Role> guard = arm ? getGuard(arm) : std::nullopt) {
    for (Jump &jump : jumps) {
      jump.condition = guard->first;
      jump.conditionHolds = guard->second == (jump.block == arm);
    }
  }
  return jumps;
}

static SmallVector<Jump, 2> getBlockJumps(const Model &model, Operation *op) {
  auto branch = dyn_cast<BranchOpInterface>(op);
  SmallVector<Jump, 2> jumps;
  for (auto [index, block] : llvm::enumerate(op->getSuccessors())) {
    if (!branch) {
      jumps.push_back(makeUnknownJump(model, block, op->getOperands(),
                                      block->getArguments()));
      continue;
    }
    SuccessorOperands operands = branch.getSuccessorOperands(index);
    Jump &jump = jumps.emplace_back(makeJump(
        block, operands.getForwardedOperands(),
        block->getArguments().drop_front(operands.getProducedOperandCount())));
    if (auto choice = dyn_cast<cf::CondBranchOp>(op)) {
      jump.condition = choice.getCondition();
      jump.conditionHolds = index == 0;
    }
  }
  return jumps;
}

SmallVector<Jump, 2> Model::getExits(Block &block) const {
  Operation *last = block.empty() ? nullptr : &block.back();
  if (last && last->getNumSuccessors() != 0)
    return getBlockJumps(*this, last);
  Operation *parent = block.getParentOp();
  if (isFunction(parent))
    return {};
  if (isMappedToBlocks(parent))
    return {Jump{}};
  ValueRange yielded = last ? last->getOperands() : ValueRange();
  if (isa<ConcurrentOpInterface>(parent))
    return {makeUnknownJump(*this, nullptr, yielded, parent->getResults())};
  if (!last || getRegionFlow(parent) != RegionFlow::Branching)
    return getOpaqueJumps(*this, parent, yielded);

  auto terminator = cast<RegionBranchTerminatorOpInterface>(last);
  SmallVector<RegionSuccessor> successors;
  auto branch = cast<RegionBranchOpInterface>(parent);
  branch.getSuccessorRegions(terminator, successors);
  SmallVector<Jump, 2> jumps;
  for (const RegionSuccessor &successor : successors)
    jumps.push_back(makeJump(branch, successor,
                             terminator.getSuccessorOperands(successor)));
  return jumps;
}

SmallVector<Value> Model::getControlOperands(Operation *op) const {
  if (isa<ConcurrentOpInterface>(op) ||
      (op->hasTrait<OpTrait::IsTerminator>() && op->getNumSuccessors() == 0 &&
       isa<ConcurrentOpInterface>(op->getParentOp())))
    return {};
  llvm::BitVector passedOn(op->getNumOperands());
  auto mark = [&](OperandRange range) {
    if (!range.empty())
      passedOn.set(range.getBeginOperandIndex(),
                   range.getBeginOperandIndex() + range.size());
  };
  SmallVector<RegionSuccessor> successors;
  if (auto branch = dyn_cast<BranchOpInterface>(op)) {
    for (unsigned i = 0; i < op->getNumSuccessors(); ++i)
      mark(branch.getSuccessorOperands(i).getForwardedOperands());
  } else if (auto entered = dyn_cast<RegionBranchOpInterface>(op)) {
    entered.getSuccessorRegions(RegionBranchPoint::parent(), successors);
    for (const RegionSuccessor &successor : successors)
      mark(entered.getEntrySuccessorOperands(successor));
  } else if (auto leaving = dyn_cast<RegionBranchTerminatorOpInterface>(op)) {
    auto parent = dyn_cast<RegionBranchOpInterface>(op->getParentOp());
    if (!parent)
      return {};
    parent.getSuccessorRegions(leaving, successors);
    // The body of an `affine.for` with no iterations never runs.
    if (successors.empty())
      return {};
    for (const RegionSuccessor &successor : successors)
      mark(leaving.getSuccessorOperands(successor));
  }
  SmallVector<Value> operands;
  for (OpOperand &operand : op->getOpOperands())
    if (!passedOn.test(operand.getOperandNumber()))
      operands.push_back(operand.get());
  return operands;
}

//===- Purposes.cpp - What a buffer is for, and what it holds -------------===//

#include "TensorMemory.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

/// `buffer`, its views, and the arguments of the partitions that capture them.
static SmallVector<Value> findViews(Value buffer) {
  llvm::SetVector<Value> views;
  views.insert(buffer);
  for (size_t next = 0; next < views.size(); ++next) {
    for (OpOperand &use : views[next].getUses()) {
      Operation *user = use.getOwner();
      for (Value result : user->getResults())
        if (isMemDesc(result.getType()))
          views.insert(result);
      if (getKind(user) == OpKind::WarpSpecialize)
        user = getPartitions(user);
      if (user && getKind(user) == OpKind::Partitions &&
          isInTensorMemory(buffer.getType()))
        for (Region &region : user->getRegions())
          if (use.getOperandNumber() < region.getNumArguments())
            views.insert(region.getArgument(use.getOperandNumber()));
    }
  }
  return views.takeVector();
}

/// All ops that use `buffer` or a view of it.
static SmallVector<Operation *> findBufferUsers(Value buffer) {
  SmallVector<Operation *> users;
  for (Value view : findViews(buffer))
    llvm::append_range(users, view.getUsers());
  return users;
}

static constexpr llvm::StringLiteral kPipelineStages = "pipeline stages";

static StringRef getRole(Value buffer) {
  auto kinds = llvm::map_to_vector(findBufferUsers(buffer),
                                   [](Operation *op) { return getKind(op); });
  auto has = [&](OpKind kind) { return llvm::is_contained(kinds, kind); };
  if (has(OpKind::MbarrierInit))
    return "mbarriers";
  if (has(OpKind::TmaStore))
    return "tile on its way to global memory";
  if (has(OpKind::Index) || has(OpKind::WarpSpecialize) ||
      has(OpKind::Partitions))
    return kPipelineStages;
  if (has(OpKind::Wgmma) || has(OpKind::Tcgen05Mma))
    return "operand of a dot";
  return "tile";
}

static StringRef getTensorRole(Value buffer) {
  if (cast<OpaqueType>(buffer.getType()).getTypeData().contains("_scales_"))
    return "scales";
  StringRef role = "tile";
  for (Value view : findViews(buffer)) {
    for (Operation *user : view.getUsers()) {
      std::optional<Accumulation> sum = getAccumulation(user);
      if (sum && sum->accumulator == view)
        return "accumulator";
      if (sum)
        role = "left operand";
    }
  }
  return role;
}

bool triton::holdsPipelineStages(Value buffer) {
  return getRole(buffer) == kPipelineStages;
}

std::string triton::describeBuffer(Operation *op) {
  switch (getKind(op)) {
  case OpKind::Allocate: {
    Value buffer = op->getResult(0);
    return (getRole(buffer) + ", " + getShapeText(buffer.getType())).str();
  }
  case OpKind::TensorAllocate: {
    Value buffer = op->getResult(0);
    return (getTensorRole(buffer) + ", " + getShapeText(buffer.getType()))
        .str();
  }
  case OpKind::Function:
    return "state of the specialized warps";
  case OpKind::Call:
    return "frame of a call";
  case OpKind::WarpSpecialize:
    return "values passed to the specialized warps";
  default:
    return "scratch of " + op->getName().stripDialect().str();
  }
}

//===--- Names ------------------------------------------------------------===//

/// Triton puts the name of the variable that a statement assigns on all its
/// ops.
static StringRef getVariable(Value value) {
  auto name = value.getLoc()->findInstanceOf<NameLoc>();
  return name ? name.getName().strref() : "";
}

static bool isAddress(Value value) {
  auto type = dyn_cast<OpaqueType>(getElementTypeOrSelf(value));
  return type && type.getDialectNamespace() == "tt";
}

/// The value that `argument` has first; null for a parameter.
static Value getFirstValue(BlockArgument argument) {
  Block *block = argument.getOwner();
  Operation *source = block->getParentOp();
  if (!block->hasNoPredecessors()) {
    // The last use of a block is that of the earliest branch.
    for (Operation *branch : block->getUsers())
      source = branch;
  } else if (!isNamed(source, "scf.for", "scf.while")) {
    return nullptr;
  }
  size_t fromEnd = block->getNumArguments() - argument.getArgNumber();
  return fromEnd <= source->getNumOperands()
             ? source->getOperand(source->getNumOperands() - fromEnd)
             : nullptr;
}

StringRef triton::nameArray(Value address) {
  llvm::SetVector<Value> addresses;
  addresses.insert(address);
  for (size_t next = 0; next < addresses.size(); ++next) {
    Value value = addresses[next];
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      if (Value first = getFirstValue(argument))
        addresses.insert(first);
      continue;
    }
    Operation *op = value.getDefiningOp();
    if (isNamed(op, "ttg.global_scratch_alloc"))
      for (Operation *user : op->getUsers())
        if (isNamed(user, "ttng.tensormap_create"))
          op = user;
    addresses.insert_range(
        llvm::make_filter_range(op->getOperands(), isAddress));
  }
  return getVariable(addresses.back());
}

/// That of the array which `value` is loaded from, or else of its variable.
static StringRef nameValue(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    if (isNamed(op, "tt.load", "amdg.buffer_load", "amdgpu.buffer_load") &&
        op->getNumOperands() != 0)
      return nameArray(op->getOperand(0));
    if (op->getNumOperands() != 1 || op->getNumRegions() != 0 ||
        isMemDesc(op->getOperand(0).getType()) ||
        !(getKind(op) == OpKind::Scratch ||
          isNamed(op, "tt.trans", "tt.reshape", "tt.fp_to_fp", "arith.extf",
                  "arith.truncf", "amdg.in_thread_transpose",
                  "amdgpu.in_thread_transpose")))
      break;
    // A malformed module may have a cycle of operands.
    Operation *source = op->getOperand(0).getDefiningOp();
    if (source && source->getBlock() == op->getBlock() &&
        !source->isBeforeInBlock(op))
      break;
    value = op->getOperand(0);
  }
  return getVariable(value);
}

/// That of a left operand's value, or else of the statement that allocates.
static StringRef nameTensorContents(Value buffer) {
  if (getTensorRole(buffer) != "accumulator")
    for (Operation *user : findBufferUsers(buffer))
      if (getKind(user) == OpKind::TensorStore && user->getNumOperands() >= 3)
        return nameValue(user->getOperand(user->getNumOperands() - 2));
  return getVariable(buffer);
}

StringRef triton::nameContents(Operation *op) {
  OpKind kind = getKind(op);
  if (!isAllocation(kind) && kind != OpKind::Scratch)
    return "";
  if (op->getNumOperands() != 0)
    return isAddress(op->getOperand(0)) ? nameArray(op->getOperand(0))
                                        : nameValue(op->getOperand(0));
  if (kind == OpKind::TensorAllocate)
    return nameTensorContents(op->getResult(0));
  if (kind == OpKind::Scratch || getRole(op->getResult(0)) == "mbarriers")
    return "";
  StringRef name;
  for (Operation *user : findBufferUsers(op->getResult(0))) {
    if (llvm::is_contained({OpKind::Copy, OpKind::TmaLoad, OpKind::TmaStore},
                           getKind(user)))
      for (Value operand : user->getOperands())
        if (isAddress(operand))
          return nameArray(operand);
    if (getKind(user) == OpKind::Store)
      name = nameValue(user->getOperand(0));
  }
  return name;
}

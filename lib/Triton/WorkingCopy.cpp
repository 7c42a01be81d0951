//===- WorkingCopy.cpp - Triton's IR with nothing left unsaid -------------===//

#include "WorkingCopy.h"

#include "TensorMemory.h"

#include "smem/Dialect/Attributes.h"

#include "mlir/IR/IRMapping.h"

#include <numeric>

using namespace mlir;
using namespace smem;
using namespace smem::triton;

/// Comparing two placements takes time that is quadratic in the buffers.
static constexpr size_t kMaxBuffersOfModule = 4096;
/// Offsets are `i32`.
static constexpr int64_t kMaxSharedBytes = INT32_MAX;
static constexpr int64_t kScratchAlignment = 128;

static bool hasBuffer(Operation *op) {
  return op->getDiscardableAttr(kAllocationOffset) != nullptr;
}

static void setInteger(Operation *op, StringRef name, int64_t value) {
  op->setDiscardableAttr(name, Builder(op).getI64IntegerAttr(value));
}

//===--- Checks -----------------------------------------------------------===//

static LogicalResult checkByteCount(Operation *op, StringRef name) {
  std::optional<int64_t> value = getInteger(op, name);
  if (!op->hasAttr(name) || (value && *value >= 0 && *value <= kMaxSharedBytes))
    return success();
  return emitError(op->getLoc())
         << "'" << name << "' must be an integer from 0 to 2^31 - 1, but is "
         << op->getAttr(name);
}

static LogicalResult checkBuffer(Operation *op, int64_t sharedBytes) {
  for (StringRef name : {kAllocationOffset, kAllocationSize,
                         kAllocationAlignment, kTritonOffsetAttr})
    if (failed(checkByteCount(op, name)))
      return failure();
  auto error = [op] { return emitError(op->getLoc()); };
  int64_t offset = *getInteger(op, kAllocationOffset);
  int64_t end = offset + getInteger(op, kAllocationSize).value_or(0);
  if (end > sharedBytes)
    return error() << "this buffer ends at byte " << end << ", but '"
                   << kSharedAttr << "' is " << sharedBytes;
  int64_t alignment = getInteger(op, kAllocationAlignment).value_or(1);
  if (failed(verifyAlignment(alignment, error)))
    return failure();
  if (offset % alignment != 0)
    return error() << "this buffer has offset " << offset
                   << ", but must be aligned to " << alignment;
  Operation *outer = op;
  while (outer->getParentOp()->getParentOp() &&
         getKind(outer) != OpKind::Function)
    outer = outer->getParentOp();
  if (getKind(outer) != OpKind::Function || outer->getNumRegions() != 1 ||
      outer->getRegion(0).empty())
    return error() << "this buffer is not within the body of a 'tt.func'";
  return success();
}

static LogicalResult checkOp(Operation *op, const WorkingCopy &copy) {
  OpKind kind = getKind(op);
  if (op->getName().getStringRef().starts_with("ttg.smem.") ||
      (kind == OpKind::Function && op->getParentOp()->getParentOp()) ||
      (kind == OpKind::WarpSpecialize && !getPartitions(op)) ||
      (isAllocation(kind) &&
       (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
        !isMemDesc(op->getResult(0).getType()))))
    return emitError(op->getLoc())
           << "'" << op->getName()
           << "' does not have the form that Triton gives it";
  if (kind == OpKind::TensorAllocate &&
      failed(checkTensorPlace(op, copy.columns)))
    return failure();
  if (!hasBuffer(op) ||
      isa<ArrayAttr, DenseArrayAttr>(op->getAttr(kAllocationOffset)))
    return success();
  return checkBuffer(op, copy.bytes);
}

/// Assembly that takes no descriptor can still reach shared memory by name.
static bool mayAccessSharedMemory(Operation *assembly) {
  return llvm::any_of(
      ArrayRef<StringRef>{"shared", "smem", "bar", "ds_", "lds", "matrix",
                          "wgmma", "tcgen05"},
      [&](StringRef word) {
        return getString(assembly, "asm_string").contains_insensitive(word);
      });
}

//===--- Sizes and alignments ---------------------------------------------===//

/// One byte for each specialized warp; nothing if there are none.
static std::optional<int64_t> getStateSize(Operation *function) {
  std::optional<int64_t> size;
  function->walk([&](Operation *op) {
    ArrayRef<int32_t> warps = getArray(op, "partitionNumWarps");
    int64_t sum = std::accumulate(warps.begin(), warps.end(), int64_t(0));
    if (sum > size.value_or(0))
      size = sum;
  });
  return size;
}

static std::optional<int64_t> getUsualAlignment(Operation *op) {
  switch (getKind(op)) {
  case OpKind::Allocate: {
    std::optional<int64_t> layout =
        getLayoutAlignment(op->getResult(0).getType());
    int64_t stated = getInteger(op, "alignment").value_or(1);
    if (!layout || stated < 1 || stated > kMaxSharedBytes ||
        !llvm::isPowerOf2_64(stated))
      return std::nullopt;
    return std::max(*layout, stated);
  }
  case OpKind::Function:
    return 4;
  case OpKind::WarpSpecialize:
    return 8;
  case OpKind::Scratch:
  case OpKind::Call:
    return kScratchAlignment;
  default:
    return std::nullopt;
  }
}

/// Triton's own offset bounds the alignment, and stands in for an unknown one.
static int64_t getAlignment(Operation *op, int64_t tritonOffset) {
  constexpr int64_t kStrictestAlignment = 1024;
  if (std::optional<int64_t> recorded = getInteger(op, kAllocationAlignment))
    return *recorded;
  return std::gcd(tritonOffset,
                  getUsualAlignment(op).value_or(kStrictestAlignment));
}

namespace {

class CopyBuilder {
public:
  CopyBuilder(ModuleOp source, WorkingCopy &copy)
      : source(source), copy(copy), builder(source.getContext()) {}

  void run() {
    IRMapping mapping;
    copy.module = cast<ModuleOp>(source->clone(mapping));
    SmallVector<Operation *> ops;
    source->walk<WalkOrder::PreOrder>([&](Operation *op) {
      copy.sources[ops.emplace_back(mapping.lookup(op))] = op;
    });
    for (Operation *op : llvm::drop_begin(ops))
      inspect(op);
    findModuleObstacles();
    if (!copy.hasSizes)
      return;
    // Inner ops go first, since an op may take those within it along.
    for (Operation *op : llvm::reverse(llvm::drop_begin(ops)))
      rewrite(op);
    for (Operation *&op : copy.buffers)
      op = newOwners.lookup_or(op, op);
  }

private:
  void addObstacle(Operation *op, const Twine &why) {
    copy.obstacles.push_back({op->getLoc(), why.str()});
  }

  void completeBuffer(Operation *op) {
    std::optional<int64_t> offset = getInteger(op, kAllocationOffset);
    std::optional<int64_t> size = getInteger(op, kAllocationSize);
    if (!size && getKind(op) == OpKind::Function)
      size = getStateSize(op);
    if (!offset || !size) {
      if (std::exchange(copy.hasSizes, false))
        addObstacle(op, offset ? "this buffer has no 'allocation.size'"
                               : "this buffer has several offsets");
      return;
    }
    int64_t tritonOffset = getInteger(op, kTritonOffsetAttr).value_or(*offset);
    setInteger(op, kAllocationSize, *size);
    setInteger(op, kAllocationAlignment, getAlignment(op, tritonOffset));
    setInteger(op, kTritonOffsetAttr, tritonOffset);
    op->removeDiscardableAttr(kPinnedOffsetAttr);
    copy.buffers.push_back(op);
    end = std::max(end, *offset + *size);
  }

  void inspect(Operation *op) {
    OpKind kind = getKind(op);
    bool isTensor = kind == OpKind::TensorAllocate;
    (isTensor ? copy.isTensorMemoryReplanned : copy.isReplanned) |=
        op->hasAttr(kTritonOffsetAttr);
    if (isTensor && copy.columns != 0)
      copy.tensorBuffers.push_back(op);
    if (hasBuffer(op))
      completeBuffer(op);
    else if (kind == OpKind::Allocate && std::exchange(copy.hasSizes, false))
      addObstacle(op, "this buffer has no 'allocation.offset'");
    usesTensorMemory |= isTensor;
    if (kind == OpKind::ConditionalBarrier &&
        !std::exchange(hasConditionalBarrier, true))
      addObstacle(op, "from here some warps run a barrier ahead of the others, "
                      "so a new barrier would not order them");
    if (kind == OpKind::InlineAssembly && mayAccessSharedMemory(op))
      addObstacle(op, "this assembly may use shared memory or barriers");
  }

  void findModuleObstacles() {
    if (getInteger(source, "ttg.num-ctas").value_or(1) != 1)
      addObstacle(source, "the blocks of a cluster reach each other's buffers, "
                          "so new reuse would need cluster barriers");
    if (usesTensorMemory)
      end = std::max(end, kAddressBytes);
    if (copy.hasSizes && end < copy.bytes && !copy.isReplanned)
      addObstacle(source, "no buffer accounts for the bytes from " +
                              Twine(end) + " to " + Twine(copy.bytes));
    if (copy.buffers.size() + copy.tensorBuffers.size() > kMaxBuffersOfModule &&
        std::exchange(copy.hasSizes, false))
      addObstacle(source, "it has more than the limit of " +
                              Twine(kMaxBuffersOfModule) + " buffers");
  }

  /// Makes an op at the insertion point that stands for `origin`.
  Operation *create(StringRef name, Operation *origin, TypeRange results = {},
                    ValueRange operands = {}, unsigned numRegions = 0) {
    OperationState state(origin->getLoc(), name, operands, results);
    for (unsigned i = 0; i < numRegions; ++i)
      state.addRegion();
    Operation *op = builder.create(state);
    copy.sources[op] = copy.sources.lookup(origin);
    return op;
  }

  void createBarrier(Operation *origin) { create("ttg.local_barrier", origin); }

  /// Makes an op that takes over the buffer of `owner`.
  void createOwner(StringRef name, Operation *owner) {
    SmallVector<Type, 1> results;
    if (name != kScratchOp)
      results.push_back(
          OpaqueType::get(builder.getStringAttr("ttg"), "memdesc<bytes>"));
    moveBuffer(owner, create(name, owner, results));
  }

  void moveBuffer(Operation *from, Operation *to) {
    for (StringRef name : {kAllocationOffset, kAllocationSize,
                           kAllocationAlignment, kTritonOffsetAttr})
      if (Attribute value = from->removeDiscardableAttr(name))
        to->setDiscardableAttr(name, value);
    newOwners[from] = to;
  }

  /// Scratch at offset 0 that the source has no attribute for.
  void createFixedScratch(Operation *function, int64_t size,
                          int64_t alignment) {
    Operation *op = create(kScratchOp, function);
    setInteger(op, kAllocationSize, size);
    setInteger(op, kAllocationAlignment, alignment);
    for (StringRef name :
         {kAllocationOffset, kTritonOffsetAttr, kPinnedOffsetAttr})
      setInteger(op, name, 0);
  }

  void rewriteFunction(Operation *function) {
    if (function->getNumRegions() != 1 || function->getRegion(0).empty())
      return;
    builder.setInsertionPointToStart(&function->getRegion(0).front());
    if (hasBuffer(function))
      createOwner(kStateOp, function);
    if (getString(function, "sym_visibility") == "private") {
      // Triton aligns a frame like scratch, whatever is in it.
      createFixedScratch(function, 0, kScratchAlignment);
    } else if (usesTensorMemory && copy.bytes >= kAddressBytes) {
      // `tcgen05.alloc` returns its address there, between two barriers.
      createFixedScratch(function, kAddressBytes, kAddressBytes);
      createBarrier(function);
    }
  }

  void rewriteWarpSpecialize(Operation *op) {
    Operation *partitions = getPartitions(op);
    ValueRange captures = getCaptures(op);
    if (hasBuffer(op))
      createOwner(kScratchOp, op);
    createBarrier(op);
    Operation *groups = create(kGroupsOp, op, op->getResultTypes(), {},
                               1 + partitions->getNumRegions());
    createBarrier(op);
    groups->getRegion(0).takeBody(op->getRegion(0));
    for (auto [group, partition] : llvm::zip(groups->getRegions().drop_front(),
                                             partitions->getRegions())) {
      group.takeBody(partition);
      for (auto [argument, capture] : llvm::zip(group.getArguments(), captures))
        argument.replaceAllUsesWith(capture);
      group.front().eraseArguments(0, captures.size());
    }
    op->replaceAllUsesWith(groups);
    discard(op);
  }

  /// Whether the regions of `op` only combine elements.
  static bool hasCombiners(Operation *op) {
    auto isNotArithmetic = [&](Operation *inner) {
      return inner != op && (getKind(inner) != OpKind::Plain ||
                             llvm::any_of(inner->getOperandTypes(), isMemDesc));
    };
    return op->getNumRegions() != 0 && op->getNumSuccessors() == 0 &&
           llvm::is_contained({OpKind::Scratch, OpKind::Plain}, getKind(op)) &&
           !containsOp(op, isNotArithmetic);
  }

  /// The op is kept until the end, so that no new one gets its address.
  void discard(Operation *op) {
    op->dropAllReferences();
    op->remove();
    discarded.emplace_back(op);
  }

  void rewrite(Operation *op) {
    builder.setInsertionPoint(op);
    OpKind kind = getKind(op);
    if (kind == OpKind::Function)
      return rewriteFunction(op);
    if (kind == OpKind::WarpSpecialize)
      return rewriteWarpSpecialize(op);
    if (hasBuffer(op) &&
        !llvm::is_contained({OpKind::Allocate, OpKind::Scratch, OpKind::Call},
                            kind))
      return createOwner(kOpaqueOp, op);
    if (!hasCombiners(op))
      return;
    Operation *flat = create(op->getName().getStringRef(), op,
                             op->getResultTypes(), op->getOperands());
    op->walk([&](Operation *inner) {
      if (mayVaryByThread(inner))
        flat->setDiscardableAttr(kVariesAttr, builder.getUnitAttr());
    });
    moveBuffer(op, flat);
    op->replaceAllUsesWith(flat);
    discard(op);
  }

  ModuleOp source;
  WorkingCopy &copy;
  OpBuilder builder;
  /// The ops that have taken over the buffers of others.
  DenseMap<Operation *, Operation *> newOwners;
  std::vector<OwningOpRef<Operation *>> discarded;
  /// Those of an address in tensor memory.
  static constexpr int64_t kAddressBytes = 4;
  int64_t end = 0;
  bool usesTensorMemory = false;
  bool hasConditionalBarrier = false;
};

} // namespace

FailureOr<WorkingCopy> WorkingCopy::create(ModuleOp source) {
  if (!source->hasAttr(kSharedAttr))
    return emitError(source.getLoc())
           << "this module has no '" << kSharedAttr
           << "', so it is not Triton's IR just after its allocation pass";
  if (failed(checkByteCount(source, kSharedAttr)) ||
      failed(checkByteCount(source, kTensorMemorySizeAttr)))
    return failure();
  WorkingCopy copy;
  copy.bytes = *getInteger(source, kSharedAttr);
  copy.columns = getInteger(source, kTensorMemorySizeAttr).value_or(0);
  WalkResult checked = source->walk<WalkOrder::PreOrder>([&](Operation *op) {
    return WalkResult(op == source ? success() : checkOp(op, copy));
  });
  if (checked.wasInterrupted())
    return failure();
  // The copy has ops of this dialect, even if the source has none.
  source.getContext()->getOrLoadDialect("ttg");
  CopyBuilder(source, copy).run();
  return copy;
}

SmallVector<Operation *, 1> WorkingCopy::getPlacesBefore(Operation *op) const {
  Operation *source = sources.at(op);
  if (getKind(source) == OpKind::Function)
    return {&source->getRegion(0).front().front()};
  if (getKind(op) != OpKind::Groups)
    return {source};
  // The source has no place between the captures and the regions.
  SmallVector<Operation *, 1> places = {&source->getRegion(0).front().front()};
  for (Region &partition : getPartitions(source)->getRegions())
    places.push_back(&partition.front().front());
  return places;
}

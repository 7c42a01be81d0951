//===- SmemDialect.cpp - The smem dialect and its ops ---------------------===//

#include "smem/Dialect/SmemDialect.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Mapping.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace smem;

#include "smem/Dialect/MappingInterfaces.cpp.inc"
#include "smem/Dialect/OpInterfaces.cpp.inc"
#include "smem/Dialect/SmemDialect.cpp.inc"
#include "smem/Dialect/TypeInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "smem/Dialect/SmemOps.cpp.inc"

Value smem::castUnrealized(OpBuilder &builder, Location loc, Type type,
                           Value value) {
  return UnrealizedConversionCastOp::create(builder, loc, type, value)
      .getResult(0);
}

namespace {

/// The offsets of a plan hold only in the function that they were made for.
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *op, Region *, bool, IRMapping &) const final {
    return !op->hasAttr(kOffsetAttr) && !isa<ConcurrentOp>(op);
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

} // namespace

void SmemDialect::initialize() {
  addInterfaces<Inliner>();
  addOperations<
#define GET_OP_LIST
#include "smem/Dialect/SmemOps.cpp.inc"
      >();
  registerLayouts();
}

LogicalResult SmemDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  return verifyPlanAttribute(attribute, [op] { return op->emitError(); });
}

LogicalResult AllocOp::verify() {
  size_t expected = getType().getNumDynamicDims();
  if (getDynamicSizes().size() != expected)
    return emitOpError() << "needs " << expected << " dynamic sizes, but has "
                         << getDynamicSizes().size();
  if (IntegerAttr alignment = getAlignmentAttr())
    if (failed(
            verifyAlignment(alignment.getInt(), [&] { return emitOpError(); })))
      return failure();
  IntegerAttr pinned = getPinnedAttr();
  if (pinned && (pinned.getInt() < 0 || pinned.getInt() > kMaxBytes))
    return emitOpError() << "must be pinned from 0 to 2^40, but is pinned at "
                         << pinned.getInt();
  if (pinned && (*this)->hasAttr(kPinnedOffsetAttr))
    return emitOpError() << "has both 'pinned' and '" << kPinnedOffsetAttr
                         << "'";
  return success();
}

void AllocOp::getAlignments(SmallVectorImpl<Alignment> &alignments) {
  if (IntegerAttr alignment = getAlignmentAttr())
    alignments.push_back({getMemref(), alignment.getInt()});
}

LogicalResult KeepAliveOp::verify() {
  for (Type type : getOperandTypes())
    if (!isa<BaseMemRefType, BufferTypeInterface>(type))
      return emitOpError() << "takes buffers, but is given " << type;
  return success();
}

void KeepAliveOp::getBufferEffects(SmallVectorImpl<BufferEffect> &effects) {
  for (Value buffer : getBuffers())
    effects.push_back({BufferEffect::Kind::Read, buffer});
}

LogicalResult ConcurrentOp::verify() {
  // Of the hardware's 16 named barriers, the first is the whole block's.
  constexpr size_t kMaxGroups = 15;
  constexpr int64_t kWarpSize = 32;
  constexpr int64_t kMaxThreads = 1024;
  if (getGroups().empty() || getGroups().size() > kMaxGroups)
    return emitOpError() << "needs 1 to " << kMaxGroups << " regions";
  if (getThreads().size() != getGroups().size())
    return emitOpError() << "has " << getGroups().size() << " regions, but "
                         << getThreads().size() << " thread counts";
  int64_t total = 0;
  for (auto [threads, region] : llvm::zip(getThreads(), getGroups())) {
    if (threads <= 0 || threads % kWarpSize != 0)
      return emitOpError() << "needs whole warps of " << kWarpSize
                           << " threads, but has a group of " << threads;
    if (threads > kMaxThreads - total)
      return emitOpError() << "needs more than " << kMaxThreads << " threads";
    total += threads;
    if (region.getNumArguments() != 1 ||
        !region.getArgument(0).getType().isIndex())
      return emitOpError("needs one index argument in each region");
    if (!region.front().empty() && isa<YieldOp>(region.front().back()) &&
        region.front().back().getNumOperands() != 0)
      return emitOpError("has no results, but a region yields values");
  }
  if ((*this)->getParentOfType<ConcurrentOpInterface>())
    return emitOpError("cannot be nested in concurrent regions");
  return success();
}

std::optional<int64_t> ConcurrentOp::getGroupSize(Region &region) {
  return getThreads()[region.getRegionNumber()];
}

void YieldOp::build(OpBuilder &, OperationState &) {}

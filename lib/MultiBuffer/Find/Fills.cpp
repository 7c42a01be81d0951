//===- Fills.cpp - Prove that each iteration has a tile of its own --------===//

#include "Find/Find.h"
#include "Transfers.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Plan.h"

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

static MaybeObjection checkBuffer(const Buffer &buffer) {
  const Site *site = buffer.site;
  if (!site || !buffer.isLocal || buffer.isFromCallee)
    return Objection{"the buffer is not the kernel's own"};
  if (site->pinnedOffset)
    return Objection{"the buffer is pinned"};
  if (buffer.escapes || buffer.isExposed)
    return Objection{"the buffer's address escapes, so not all of its "
                     "accesses are known"};
  return std::nullopt;
}

/// A slot must be able to take the buffer's place in each of its uses.
static MaybeObjection checkUses(const LoopContext &context, unsigned buffer,
                                const BufferRoot &root) {
  const BufferUses &uses = context.analysis.uses;
  auto mayBeBuffer = [&](Value value) {
    return llvm::any_of(uses.aliases.lookup(value), [&](unsigned alias) {
      return llvm::is_contained(uses.getBuffers(alias), buffer);
    });
  };
  Operation *culprit = nullptr;
  context.loop->walk([&](Operation *op) {
    bool passesOn = op->hasTrait<OpTrait::IsTerminator>() || op == context.loop;
    for (Value operand : op->getOperands())
      if (mayBeBuffer(operand) && (passesOn || !root.holds(operand)))
        culprit = op;
    return WalkResult(success(!culprit));
  });
  if (culprit)
    return Objection{"an op gets the buffer other than as a plain view, or "
                     "passes it on",
                     culprit};
  return std::nullopt;
}

/// Finds the writes that come before all reads, and the first use after them.
static MaybeObjection findWrites(const LoopContext &context,
                                 ArrayRef<const Access *> accesses,
                                 Fill &fill) {
  auto getOp = [&](const Access *access) {
    return context.analysis.graph[access->node].op;
  };
  for (const Access *access : accesses) {
    Operation *op = getOp(access);
    bool isCall = access->kind == Access::Kind::Call;
    if (isCall && fill.root.global)
      return Objection{"an op calls a function that may name the buffer", op};
    Operation *statement = context.getStatement(op);
    if ((access->reads || isCall) &&
        (!fill.firstUse || statement->isBeforeInBlock(fill.firstUse)))
      fill.firstUse = statement;
    fill.isReadByProxy |= access->reads && access->asyncProxy;
  }
  DenseMap<Operation *, Value> targets;
  for (const Access *access : accesses)
    if (access->writes && fill.firstUse &&
        context.getStatement(getOp(access))->isBeforeInBlock(fill.firstUse))
      targets[getOp(access)] = access->value;
  context.loop->walk([&](Operation *op) {
    if (Value target = targets.lookup(op))
      fill.writes.push_back({op, target});
  });
  if (fill.writes.empty())
    return Objection{"an op reads the buffer, and no separate fill comes "
                     "before it in each iteration",
                     fill.firstUse};
  return std::nullopt;
}

/// A slot starts with nothing of the buffer's, and leaves nothing to it.
static MaybeObjection checkContents(const LoopContext &context, unsigned buffer,
                                    ArrayRef<const Access *> outside,
                                    ArrayRef<const Access *> inside,
                                    const Fill &fill) {
  const FunctionAnalysis &analysis = context.analysis;
  auto isLiveAt = [&](unsigned node) {
    return llvm::any_of(
        llvm::seq<unsigned>(analysis.uses.aliases.getAll().size()),
        [&](unsigned alias) {
          return llvm::is_contained(analysis.uses.getBuffers(alias), buffer) &&
                 context.liveness.isLive(alias, node);
        });
  };
  unsigned start = analysis.graph.getStart(context.getBody());
  bool isLiveIn = isLiveAt(start);
  if (!isLiveIn && !isLiveAt(analysis.graph.getSpan(context.loop).second))
    return std::nullopt;

  // If all fills write the same bytes and nothing else writes any, then the
  // other bytes never have contents.
  size_t numWrites = llvm::count_if(inside, std::mem_fn(&Access::writes));
  bool isInFlight =
      llvm::any_of(analysis.uses.inFlight, [&](const InFlight &access) {
        return access.node == start &&
               llvm::is_contained(analysis.uses.getBuffers(access.alias),
                                  buffer);
      });
  if (outside.empty() && !isInFlight &&
      numWrites == fill.writes.size() + fill.deadWrites.size() &&
      writesSameBytes(context, fill))
    return std::nullopt;
  if (isInFlight)
    return Objection{
        "an asynchronous access to the buffer is not proven to end "
        "within its iteration"};
  if (!isLiveIn)
    return Objection{"the buffer may be read after the loop, with contents "
                     "from before its end"};
  return Objection{
      std::string("an iteration may read what was in the buffer before, since "
                  "the fill is not proven to overwrite it") +
      (analysis.function.blockSize ? "" : "; declare known_block_size")};
}

/// The type that a slot must have, if a view of bytes can give it that.
static MemRefType getSlotType(Value target) {
  while (OpOperand *viewed = getViewed(target))
    target = viewed->get();
  auto type = dyn_cast<MemRefType>(target.getType());
  if (!type || type.getLayout().isIdentity())
    return type;
  if (!type.isStrided() || !type.hasStaticShape())
    return nullptr;
  auto [strides, offset] = type.getStridesAndOffset();
  return ShapedType::isStaticShape(strides) && ShapedType::isStatic(offset)
             ? type
             : nullptr;
}

MaybeObjection multibuffer::readFill(const LoopContext &context,
                                     unsigned buffer,
                                     std::optional<Fill> &fill) {
  const FunctionAnalysis &analysis = context.analysis;
  const Buffer &own = analysis.uses.buffers[buffer];
  if (MaybeObjection objection = checkBuffer(own))
    return objection;
  const Site &site = *own.site;
  BufferRoot root{site.value,
                  site.value ? nullptr : FlatSymbolRefAttr::get(site.op)};
  if (MaybeObjection objection = checkUses(context, buffer, root))
    return objection;

  SmallVector<const Access *> inside, outside;
  for (const Access &access : analysis.uses.accesses) {
    Operation *op = analysis.graph[access.node].op;
    if (access.kind != Access::Kind::End && !isa<CopyWaitOp>(op) &&
        llvm::is_contained(analysis.uses.getBuffers(access.alias), buffer))
      (context.getStatement(op) ? inside : outside).push_back(&access);
  }
  fill = Fill{root,
              nullptr,
              site.loc,
              site.size,
              std::max(own.alignment, kMaxCopyBytes),
              getFixedStages(site)};
  if (MaybeObjection objection = findWrites(context, inside, *fill))
    return objection;
  if (!(fill->type = getSlotType(fill->writes.front().target)))
    return Objection{"the buffer's layout has no constant strides"};
  if (MaybeObjection objection = planCopies(context, *fill))
    return objection;
  if (MaybeObjection objection = addSlice(context, *fill))
    return objection;
  return checkContents(context, buffer, outside, inside, *fill);
}

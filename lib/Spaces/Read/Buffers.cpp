//===- Buffers.cpp - Which buffers can move, and their uses ---------------===//

#include "Read/Reader.h"

#include "smem/Analysis/Instances.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

static bool isMarkedSlow(OpOperand &operand) {
  auto slow =
      operand.getOwner()->getAttrOfType<DenseI32ArrayAttr>(kSlowOperandsAttr);
  return slow &&
         llvm::is_contained(slow.asArrayRef(), operand.getOperandNumber());
}

namespace {

class BufferReader {
public:
  explicit BufferReader(Reader &reader)
      : reader(reader), program(reader.program), graph(reader.analysis.graph),
        uses(reader.analysis.uses), groups(uses.buffers.size()),
        problem(reader.interference.problem) {}

  LogicalResult run() {
    SmallVector<Value> values = collectValues();
    for (Value value : values)
      for (unsigned alias : uses.aliases.lookup(value))
        for (unsigned buffer : uses.getBuffers(alias))
          if (!uses.buffers[buffer].site->pinnedOffset)
            groups.join(buffer, getFirstBuffer(value));
    groups.compress();
    addMembers();
    for (Value value : values)
      addValue(value);
    keepUnsafeBuffersSlow();
    for (auto [buffer, members] : llvm::zip(program.buffers, membersOf))
      if (failed(classify(buffer, members)))
        return failure();
    return success();
  }

private:
  SmallVector<Value> collectValues() const {
    SmallVector<Value> values;
    auto add = [&](ValueRange range) {
      for (Value value : range)
        if (!uses.aliases.lookup(value).empty())
          values.push_back(value);
    };
    for (const BlockInfo &block : program.blocks) {
      add(block.ir->getArguments());
      for (Operation &op : *block.ir)
        add(op.getResults());
    }
    return values;
  }

  /// Prefers a buffer without a pinned offset, since those with one join no
  /// group.
  unsigned getFirstBuffer(Value value) const {
    for (unsigned alias : uses.aliases.lookup(value))
      for (unsigned buffer : uses.getBuffers(alias))
        if (!uses.buffers[buffer].site->pinnedOffset)
          return buffer;
    return uses.getBuffers(uses.aliases.lookup(value).front()).front();
  }

  template <typename Callback>
  void forEachBuffer(ArrayRef<unsigned> aliases, Callback callback) {
    for (unsigned alias : aliases)
      for (unsigned buffer : uses.getBuffers(alias))
        callback(program.buffers[groups[buffer]]);
  }

  void keepSlow(ArrayRef<unsigned> aliases, Reason reason) {
    forEachBuffer(aliases, [&](spaces::Buffer &buffer) {
      if (buffer.reason == Reason::None)
        buffer.reason = reason;
    });
  }

  void addMembers() {
    membersOf.resize(groups.getNumClasses());
    for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
      if (groups[index] == program.buffers.size()) {
        program.buffers.push_back({buffer.site->loc, reader.model.getSpace()});
        if (Value value = buffer.site->value;
            value && reader.model.isFast(value.getType()))
          program.buffers.back().fast = getSpaceOf(value.getType());
        reader.firstAliases.push_back(index);
      }
      membersOf[groups[index]].push_back(index);
    }
    for (auto [a, b] : problem.conflicts)
      if (groups[a] == groups[b])
        conflicts.insert(std::minmax(a, b));

    // A divergent region's time stands for all of its nodes.
    const DivergentRegions &divergent = reader.analysis.divergent;
    std::vector<Interval> moments(divergent.getEndTime(), {program.end, 0});
    for (unsigned node = 0; node < graph.size(); ++node) {
      Interval &own = moments[divergent.getTime(node)];
      own = {std::min(own.lower, Moment{3} * node + 2), Moment{3} * node + 3};
    }
    for (size_t time = 1; time < moments.size(); ++time)
      moments[time].upper =
          std::max(moments[time].upper, moments[time - 1].upper);
    auto lifetimes = reader.interference.getLifetimes();
    for (auto [index, lifetime] : llvm::enumerate(lifetimes))
      for (auto [lower, upper] : lifetime)
        program.buffers[groups[index]].lifetime.push_back(
            {moments[lower].lower, moments[upper - 1].upper});
  }

  /// Whether the type of `value`, which is no allocation, can follow that of
  /// its buffers.
  bool canFollow(Value value) const {
    Operation *op = value.getDefiningOp();
    auto isKnown = [&](Value source) {
      return !uses.aliases.lookup(source).empty();
    };
    if (getViewSource(value))
      return true;
    if (auto select = dyn_cast_if_present<arith::SelectOp>(op))
      return isKnown(select.getTrueValue()) && isKnown(select.getFalseValue());
    Block *block = value.getParentBlock();
    return (op ? reader.model.passesOn(op)
               : !block->isEntryBlock() ||
                     reader.model.passesOn(block->getParentOp())) &&
           isa<MemRefType>(value.getType()) &&
           llvm::all_of(uses.aliases.getSources(value), isKnown);
  }

  void addValue(Value value) {
    ArrayRef<unsigned> aliases = uses.aliases.lookup(value);
    unsigned first = getFirstBuffer(value);
    spaces::Buffer &buffer = program.buffers[groups[first]];
    buffer.values.push_back(value);
    std::optional<unsigned> own = uses.aliases.getOwnAlias(value);
    bool isMember = own && *own < uses.buffers.size();
    if (!isMember && !canFollow(value))
      keepSlow(aliases, Reason::Aliased);
    if (!isMember && !getViewSource(value))
      forEachBuffer(aliases, [&](spaces::Buffer &one) { one.hasPhis = true; });
    forEachBuffer(aliases, [&](spaces::Buffer &other) {
      if (&other != &buffer)
        keepSlow(aliases, Reason::Aliased);
    });
    for (OpOperand &operand : value.getUses())
      addUse(buffer, operand, aliases);
  }

  void addUse(spaces::Buffer &buffer, OpOperand &operand,
              ArrayRef<unsigned> aliases) {
    Operation *op = operand.getOwner();
    auto step = reader.stepOfOp.find(op);
    if (!reader.indexOfBlock.contains(op->getBlock()))
      return keepSlow(aliases, Reason::Escapes);
    if (isa<memref::DimOp, memref::RankOp>(op) || isView(op))
      return;
    if (reader.model.passesOn(op)) {
      // What it is passed to may be of a kind that cannot follow.
      if (op->hasTrait<OpTrait::IsTerminator>() &&
          op->getNumSuccessors() == 0 &&
          !reader.model.passesOn(op->getParentOp()))
        keepSlow(aliases, Reason::Aliased);
      return;
    }
    if (step == reader.stepOfOp.end() || !isLeaf(op))
      return keepSlow(aliases, Reason::Escapes);

    Use use{&operand, step->second,
            reader.bytes[step->second][operand.getOperandNumber()]};
    use.takesEitherSpace = takesEitherSpace(operand) && !isMarkedSlow(operand);
    use.reads = op->hasTrait<OpTrait::IsTerminator>();
    addEffects(use);
    buffer.uses.push_back(use);
  }

  void addEffects(Use &use) const {
    using Kind = BufferEffect::Kind;
    for (const BufferEffect &effect :
         reader.model.getEffects(use.operand->getOwner()).effects) {
      if (effect.value != use.operand->get())
        continue;
      use.reads |= effect.kind == Kind::Read;
      use.writes |=
          effect.kind == Kind::Write || effect.kind == Kind::Overwrite;
      use.overwrites |= effect.kind == Kind::Overwrite;
      use.frees |= effect.kind == Kind::Free;
    }
  }

  void keepUnsafeBuffersSlow() {
    for (AliasAtNode escape :
         llvm::concat<const AliasAtNode>(uses.escapes, uses.exposures))
      keepSlow(escape.alias, Reason::Escapes);
    for (const Access &access : uses.accesses)
      if (access.kind == Access::Kind::Start)
        keepSlow(access.alias, Reason::Escapes);
    llvm::BitVector doubled = findDoubledBuffers(reader.analysis);
    for (unsigned buffer : doubled.set_bits())
      keepSlow(buffer, Reason::Instances);
  }

  /// Members that are never live together share an offset.
  void layOut(spaces::Buffer &buffer, ArrayRef<unsigned> members) {
    struct Slot {
      SmallVector<unsigned, 2> members;
      int64_t size = 0;
    };
    SmallVector<Slot, 1> slots;
    for (unsigned member : members) {
      auto isFree = [&](const Slot &slot) {
        return llvm::none_of(slot.members, [&](unsigned other) {
          return conflicts.contains({other, member}) ||
                 intersect(problem.buffers[other].lifetime,
                           problem.buffers[member].lifetime);
        });
      };
      Slot *slot = llvm::find_if(slots, isFree);
      slot = slot == slots.end() ? &slots.emplace_back() : slot;
      slot->members.push_back(member);
      slot->size = std::max(slot->size, uses.buffers[member].site->size);
      buffer.alignment =
          std::max(buffer.alignment, uses.buffers[member].alignment);
    }
    for (const Slot &slot : slots) {
      auto offset =
          static_cast<int64_t>(llvm::alignTo(buffer.size, buffer.alignment));
      for (unsigned member : slot.members)
        buffer.members.push_back({uses.buffers[member].site->value, offset});
      buffer.size = std::min(offset + slot.size, kMaxBytes);
    }
    mergeIntervals(buffer.lifetime);
  }

  /// The one memory that users ask for, if any.
  FailureOr<StringRef> getPin(const spaces::Buffer &buffer) const {
    StringRef pin;
    for (const spaces::Buffer::Member &member : buffer.members) {
      if (!member.value)
        continue;
      Value argument = Overlaps::getArgument(member.value);
      Attribute own =
          getBufferAttr(argument ? argument : member.value, kMemoryAttr);
      if (!own)
        continue;
      auto error = [&] { return emitError(member.value.getLoc()); };
      if (failed(verifyPlanAttribute({kMemoryAttr, own}, error)))
        return failure();
      if (!pin.empty() && pin != cast<StringAttr>(own).getValue())
        return error() << "this buffer shares a value with one that is pinned "
                          "to the other memory";
      pin = cast<StringAttr>(own).getValue();
    }
    return pin;
  }

  static LogicalResult refusePin(const spaces::Buffer &buffer, StringRef pin) {
    InFlightDiagnostic error = emitError(buffer.loc);
    error << "this buffer cannot be pinned to " << pin << " memory: ";
    const Use *use =
        llvm::find_if_not(ArrayRef(buffer.uses),
                          [](const Use &use) { return use.takesEitherSpace; });
    if (buffer.isExternal)
      return error << "arguments and globals stay where they are";
    if (use == ArrayRef(buffer.uses).end())
      return error << (buffer.reason == Reason::None ? "its type says otherwise"
                                                     : explain(buffer.reason));
    error << "an op needs it where it is";
    error.attachNote(use->operand->getOwner()->getLoc()) << "this one";
    return error;
  }

  /// A reallocation in the workspace needs a barrier, and so a place for one.
  bool canReallocateInWorkspace(const smem::Buffer &buffer) const {
    return isAllocation(buffer.site->op) &&
           (!buffer.mayRunAgain(graph) ||
            program.blocks[reader.indexOfBlock.at(buffer.site->op->getBlock())]
                .allowsCopies);
  }

  LogicalResult classify(spaces::Buffer &buffer, ArrayRef<unsigned> members) {
    layOut(buffer, members);
    llvm::sort(buffer.uses, [&](const Use &a, const Use &b) {
      return std::pair(program.steps[a.step].first,
                       a.operand->getOperandNumber()) <
             std::pair(program.steps[b.step].first,
                       b.operand->getOperandNumber());
    });
    bool isFast = false;
    bool isPlain = true;
    for (unsigned member : members) {
      const Site &site = *uses.buffers[member].site;
      auto type = dyn_cast_if_present<MemRefType>(
          site.value ? site.value.getType() : Type());
      isFast |= !site.value || reader.model.isFast(site.value.getType());
      isPlain &= type && type.hasStaticShape() && site.size != kMaxBytes &&
                 (site.kind != Site::Kind::Allocation ||
                  type.getLayout().isIdentity());
      buffer.isExternal |=
          site.value && (site.kind != Site::Kind::Allocation ||
                         !program.function->isAncestor(site.op));
      buffer.pinnedOffset = site.pinnedOffset;
      buffer.reallocates |= uses.buffers[member].mayRunAgain(graph);
      isPlain &= !program.hasThreads || buffer.isExternal ||
                 canReallocateInWorkspace(uses.buffers[member]);
    }
    auto writes = [](const Use &use) { return use.writes; };
    if (buffer.isExternal && !program.hasThreads &&
        buffer.reason == Reason::None && llvm::any_of(buffer.uses, writes) &&
        reader.overlaps.mayOverlapItself(buffer.members.front().value))
      buffer.reason = Reason::Overlaps;
    FailureOr<StringRef> pin = getPin(buffer);
    if (failed(pin))
      return failure();
    return choose(buffer, *pin, isFast, isPlain);
  }

  LogicalResult choose(spaces::Buffer &buffer, StringRef pin, bool isFast,
                       bool isPlain) {
    bool isFree = buffer.reason == Reason::None;
    const Use *slowUse =
        llvm::find_if(ArrayRef(buffer.uses), [](const Use &use) {
          return isMarkedSlow(*use.operand);
        });
    bool hasSlowUse = slowUse != ArrayRef(buffer.uses).end();
    bool canMove = isFree && isPlain && !buffer.isExternal &&
                   !buffer.pinnedOffset &&
                   llvm::all_of(buffer.uses, [&](const Use &use) {
                     return isMarkedSlow(*use.operand) || use.takesEitherSpace;
                   });
    // A kernel's buffers start in fast memory. Elsewhere that is a pin.
    bool isFixed = isFast && (!program.hasThreads || !canMove);
    if (isFree && !isPlain)
      buffer.reason = Reason::NoFixedSize;
    if (pin == "slow" ? isFixed
                      : pin == "fast" && !isFixed && (!canMove || hasSlowUse))
      return refusePin(buffer, pin);
    if (isFixed && hasSlowUse)
      return emitError(slowUse->operand->getOwner()->getLoc(),
                       "this op needs an operand in slow memory that cannot "
                       "leave fast memory");

    buffer.mustBeWhole = isFixed || pin == "fast";
    buffer.canBeWhole =
        canMove && !hasSlowUse && pin != "slow" && buffer.size != 0;
    if (pin == "slow")
      buffer.reason = Reason::Pinned;
    else if (isFree && buffer.hasPhis && !buffer.canBeWhole)
      buffer.reason = Reason::Aliased;
    if (isFixed)
      buffer.uses.clear();
    for (const Use &use : buffer.uses) {
      Work &work = program.steps[use.step].work;
      work.fastBytes -= isFast ? use.bytes : 0;
      work.slowBytes += isFast ? use.bytes : 0;
    }
    buffer.isFixed = isFixed;
    return success();
  }

  Reader &reader;
  Program &program;
  const FlowGraph &graph;
  const BufferUses &uses;
  llvm::IntEqClasses groups;
  const solver::Problem &problem;
  std::vector<SmallVector<unsigned, 1>> membersOf;
  DenseSet<std::pair<unsigned, unsigned>> conflicts;
};

} // namespace

LogicalResult Reader::readBuffers() { return BufferReader(*this).run(); }

//===- Contents.cpp - Check the moves between two memories ----------------===//
//
// A forward analysis. Lattice: the parts that are *stale* in each holder of a
// buffer, since they lack a write. Join: union. Transfer: a write makes its
// part stale in all other holders, a copy makes its target as stale as its
// source, and a complete overwrite ends the writes before it.
//
//     %fast = smem.alloc          %fast is stale
//     copy %slow to %fast         nothing is stale
//     write %fast                 %slow is stale
//     read %slow                  an error
//
//===----------------------------------------------------------------------===//

#include "../Checks.h"
#include "Places.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

namespace {

/// Lacks all writes to a local buffer, as a new residency does.
constexpr Holder kNewResidency = ~0U;

struct StalePart {
  unsigned buffer;
  Holder holder;
  Part part;

  bool operator<(const StalePart &other) const {
    return std::tie(buffer, holder, part) <
           std::tie(other.buffer, other.holder, other.part);
  }
};

struct MissingWrite {
  /// Null for the contents with which the function starts.
  Operation *op = nullptr;
  /// It was made through another buffer, which may overlap.
  bool isOverlap = false;
};

struct Contents {
  std::map<StalePart, MissingWrite> staleParts;
  /// The residencies that have been allocated, and may still be used.
  std::set<Holder> residencies;
  /// The copies in flight, each by the number of the access to its source.
  std::set<unsigned> copies;

  /// Returns whether that has added anything.
  bool join(const Contents &other) {
    auto count = [&] {
      return staleParts.size() + residencies.size() + copies.size();
    };
    size_t before = count();
    staleParts.insert(other.staleParts.begin(), other.staleParts.end());
    residencies.insert(other.residencies.begin(), other.residencies.end());
    copies.insert(other.copies.begin(), other.copies.end());
    return count() != before;
  }

  auto getStale(unsigned buffer) const {
    return llvm::make_range(staleParts.lower_bound({buffer, 0, 0}),
                            staleParts.lower_bound({buffer + 1, 0, 0}));
  }

  void forget(unsigned buffer, function_ref<bool(const StalePart &)> isOver) {
    for (auto at = staleParts.lower_bound({buffer, 0, 0});
         at != staleParts.end() && at->first.buffer == buffer;)
      at = isOver(at->first) ? staleParts.erase(at) : std::next(at);
  }
  void forget(unsigned buffer) {
    forget(buffer, [](const StalePart &) { return true; });
  }
};

struct ContentFault {
  enum Kind { StaleResidency, StaleHome, Lost, InFlight, NeverEnded };
  Kind kind;
  Operation *op;
  /// The missing write, or the copy.
  MissingWrite cause;
};

class ContentChecker {
public:
  ContentChecker(const Context &context, const Function &function,
                 ArrayAttr entries)
      : context(context), function(function), model(context.module.model),
        overlaps(model, function.op), places(model, function.op, entries),
        hasThreads(model.hasThreads(function.op)) {
    function.op->getRegion(0).walk<WalkOrder::PreOrder>([&](Operation *op) {
      addAccesses(op);
      return model.isFunction(op) ? WalkResult::skip() : WalkResult::advance();
    });
    addLifetimes();
  }

  /// Few plans need the costly proofs of split overwrites.
  std::optional<ContentFault> run() {
    follow();
    if (fault) {
      std::vector<PlacedAccess> real;
      llvm::copy_if(accesses, std::back_inserter(real),
                    [&](const PlacedAccess &one) { return !isMove(one.op); });
      overwrites = findSplitOverwrites(context, function, places, real);
      if (!overwrites.empty())
        follow();
    }
    return fault;
  }

private:
  /// What happens at one op, apart from its regions.
  struct Events {
    unsigned firstAccess = 0, numAccesses = 0;
    /// The residency or the local buffer that it allocates.
    std::optional<Place> made;
    /// Those that nothing uses after it.
    SmallVector<Place, 0> ended;
  };

  //===--- The events of each op ------------------------------------------===//

  static bool isPlannedCopy(Operation *op) {
    return isa<CopyStartOp, CopyWaitOp>(op) && op->hasAttr(kBufferAttr);
  }

  /// A copy between two holders of one buffer is no access to that buffer.
  bool isMove(Operation *op) {
    if (!isPlannedCopy(op))
      return false;
    Place from = places.get(op->getOperand(0));
    Place to = places.get(op->getOperand(1));
    return from.buffer == to.buffer && from.isHome() != to.isHome();
  }

  Events &addEvents(Operation *op) {
    for (Operation *outer = op->getParentOp();
         outer != function.op && holdsEvents.insert(outer).second;
         outer = outer->getParentOp())
      events.try_emplace(outer);
    return events[op];
  }

  void addAccesses(Operation *op) {
    SmallVector<MemoryAccess, 4> own;
    if (isPlannedCopy(op))
      own = {{op->getOperand(0), true}, {op->getOperand(1), false, true, true}};
    else
      own = overlaps.getAccesses(op);
    if (own.empty() && !model.isReturn(op))
      return;
    Events &here = addEvents(op);
    here.firstAccess = accesses.size();
    here.numAccesses = own.size();
    for (const MemoryAccess &access : own) {
      accesses.push_back({access, op, std::nullopt});
      if (access.value)
        accesses.back().place = places.get(access.value);
    }
    addProofsOfDistinctness(op);
  }

  /// The parallel iterations of a `linalg` op would race if its output
  /// overlapped an input that is indexed in another way.
  void addProofsOfDistinctness(Operation *any) {
    auto op = dyn_cast<linalg::LinalgOp>(any);
    if (!op || op->getBlock() != &function.op->getRegion(0).front() ||
        !op.hasPureBufferSemantics() || op.getNumParallelLoops() == 0)
      return;
    for (OpOperand &output : op.getDpsInitsMutable())
      for (OpOperand *input : op.getDpsInputOperands())
        if (isa<MemRefType>(input->get().getType()) &&
            op.getMatchingIndexingMap(input) !=
                op.getMatchingIndexingMap(&output))
          distinct.insert(std::minmax({places.get(input->get()).buffer,
                                       places.get(output.get()).buffer}));
  }

  /// Keeps the states small.
  void addLifetimes() {
    llvm::MapVector<Value, SmallVector<Operation *>> users;
    for (Holder holder = 1; holder <= places.countResidencies(); ++holder)
      users[places.getResidency(holder).value];
    for (const PlacedAccess &access : accesses) {
      if (!access.place)
        continue;
      const Places::Buffer &buffer = places.buffers[access.place->buffer];
      if (buffer.root && buffer.isLocal && !buffer.residencies.empty())
        users[buffer.root].push_back(access.op);
      if (!access.place->isHome())
        for (Holder holder : access.place->holders)
          users[places.getResidency(holder).value].push_back(access.op);
    }
    for (auto &[value, ops] : users) {
      Operation *definition = value.getDefiningOp();
      addEvents(definition).made = places.get(value);
      auto getOuter = [&](Operation *op) {
        return definition->getBlock()->findAncestorOpInBlock(*op);
      };
      // Accesses to unnamed memory may still reach a home.
      bool mayEnd = !places.get(value).isHome() || hasThreads ||
                    overlaps.isExclusive(value);
      if (mayEnd && llvm::all_of(ops, getOuter))
        addEvents(ops.empty() ? definition : getOuter(ops.back()))
            .ended.push_back(places.get(value));
    }
  }

  //===--- What the events do ---------------------------------------------===//

  void fail(ContentFault::Kind kind, Operation *op, MissingWrite cause) {
    if (!fault)
      fault = {kind, op, cause};
  }

  /// Whether `access` may reach `buffer` although it is made through another.
  bool reaches(const PlacedAccess &access, unsigned buffer) {
    Value root = places.buffers[buffer].root;
    if (hasThreads || !root)
      return false;
    if (!access.place)
      return overlaps.mayOverlap(nullptr, root);
    unsigned own = access.place->buffer;
    return own != buffer && places.buffers[own].root &&
           !distinct.contains(std::minmax({own, buffer})) &&
           overlaps.mayOverlap(places.buffers[own].root, root);
  }

  bool mayOverlap(std::optional<Part> a, std::optional<Part> b) const {
    return a && b && !places.areDisjoint(*a, *b);
  }

  /// `place` lacks `write`, as far as it holds `part`.
  void markStale(Contents &state, const Place &place, Part part,
                 MissingWrite write) const {
    if (!place.part || places.areDisjoint(*place.part, part))
      return;
    for (Holder holder : place.holders)
      state.staleParts.try_emplace(
          {place.buffer, holder,
           places.contains(*place.part, part) ? part : *place.part},
          write);
  }

  /// What the memory that `access` reads lacks.
  SmallVector<std::pair<Part, MissingWrite>, 1>
  findStale(const Contents &state, const PlacedAccess &access) {
    SmallVector<std::pair<Part, MissingWrite>, 1> found;
    const std::optional<Place> &place = access.place;
    if (place)
      for (auto [stale, write] : state.getStale(place->buffer))
        if (llvm::is_contained(place->holders, stale.holder) &&
            mayOverlap(stale.part, place->part))
          found.emplace_back(stale.part, write);
    if (!place || place->isHome())
      for (auto [stale, write] : state.staleParts)
        if (stale.holder == kHome && reaches(access, stale.buffer))
          found.emplace_back(kWholeBuffer, MissingWrite{write.op, true});
    return found;
  }

  void read(const Contents &state, const PlacedAccess &access) {
    if (auto staleParts = findStale(state, access); !staleParts.empty())
      fail(access.place && !access.place->isHome()
               ? ContentFault::StaleResidency
               : ContentFault::StaleHome,
           access.op, staleParts.front().second);
  }

  void write(Contents &state, const PlacedAccess &access) {
    for (Holder holder : state.residencies)
      if (Place residency = places.get(places.getResidency(holder).value);
          reaches(access, residency.buffer))
        markStale(state, residency, kWholeBuffer, {access.op, true});
    if (!access.place || !access.place->part)
      return;
    const Place &place = *access.place;
    Part part = *access.place->part;
    if (access.frees)
      return state.forget(place.buffer);
    if (access.overwrites)
      state.forget(place.buffer, [&](const StalePart &stale) {
        return places.contains(part, stale.part);
      });
    const Places::Buffer &buffer = places.buffers[place.buffer];
    if (buffer.isLocal && !buffer.residencies.empty())
      state.staleParts[{place.buffer, kNewResidency, part}] = {access.op};
    if (buffer.root && !place.isHome())
      state.staleParts[{place.buffer, kHome, part}] = {access.op};
    for (Holder holder : state.residencies)
      if (Place residency = places.get(places.getResidency(holder).value);
          residency.buffer == place.buffer &&
          !llvm::is_contained(place.holders, holder))
        markStale(state, residency, part, {access.op});
  }

  void allocate(Contents &state, const Place &place) {
    if (place.isHome())
      return state.forget(place.buffer);
    release(state, place);
    state.residencies.insert(place.holders.front());
    if (!places.buffers[place.buffer].isLocal)
      return markStale(state, place, kWholeBuffer, {});
    for (auto [stale, write] : llvm::to_vector(state.getStale(place.buffer)))
      if (stale.holder == kNewResidency)
        markStale(state, place, stale.part, write);
  }

  static void release(Contents &state, const Place &place) {
    if (place.isHome())
      return state.forget(place.buffer);
    state.residencies.erase(place.holders.front());
    state.forget(place.buffer, [&](const StalePart &stale) {
      return stale.holder == place.holders.front();
    });
  }

  /// Whether two accesses may reach the same bytes of the same memory.
  bool collide(const PlacedAccess &access, const PlacedAccess &side) {
    const std::optional<Place> &own = access.place;
    const std::optional<Place> &other = side.place;
    if (!other || (!access.writes && !side.writes))
      return false;
    if (!own || own->buffer != other->buffer)
      return (!own || own->isHome()) && other->isHome() &&
             reaches(access, other->buffer);
    return llvm::any_of(own->holders,
                        [&](Holder holder) {
                          return llvm::is_contained(other->holders, holder);
                        }) &&
           mayOverlap(own->part, other->part);
  }

  void move(Contents &state, const PlacedAccess &source, const Place &to) {
    std::optional<Part> part = to.part;
    if (!part || !mayOverlap(places.get(source.value).part, part))
      return;
    auto staleParts = findStale(state, source);
    state.forget(to.buffer, [&](const StalePart &stale) {
      return llvm::is_contained(to.holders, stale.holder) &&
             places.contains(*part, stale.part);
    });
    for (auto [stalePart, write] : staleParts)
      markStale(state, to, stalePart, write);
  }

  void leave(const Contents &state, Operation *exit) {
    for (auto [stale, write] : state.staleParts)
      if (stale.holder == kHome && !places.buffers[stale.buffer].isLocal)
        fail(ContentFault::Lost, exit, write);
    if (!state.copies.empty())
      fail(ContentFault::NeverEnded, exit,
           {accesses[*state.copies.begin()].op});
  }

  //===--- Control flow ---------------------------------------------------===//

  /// Returns false if control never comes back from `op`.
  bool runAccesses(Contents &state, Operation *op, const Events &here) {
    ArrayRef<PlacedAccess> own =
        ArrayRef(accesses).slice(here.firstAccess, here.numAccesses);
    if (isPlannedCopy(op) && isa<CopyWaitOp>(op)) {
      for (unsigned copy : llvm::to_vector(state.copies))
        if (accesses[copy + 1].value == op->getOperand(1))
          state.copies.erase(copy);
      return true;
    }
    for (unsigned copy : state.copies)
      for (const PlacedAccess &access : own)
        if (collide(access, accesses[copy]) ||
            collide(access, accesses[copy + 1]))
          fail(ContentFault::InFlight, op, {accesses[copy].op});
    if (isPlannedCopy(op))
      state.copies.insert(here.firstAccess);
    if (isMove(op)) {
      move(state, own[0], places.get(own[1].value));
      return true;
    }
    for (const PlacedAccess &access : own)
      if (access.reads)
        read(state, access);
    if (holdsEvents.contains(op) && !runRegions(state, op))
      return false;
    for (const PlacedAccess &access : own)
      if (access.writes)
        write(state, access);
    return true;
  }

  bool runBlock(Contents &state, Block &block) {
    for (Operation &op : block) {
      auto here = events.find(&op);
      if (here == events.end())
        continue;
      for (unsigned buffer : overwrites.lookup(&op))
        state.forget(buffer);
      if (here->second.made)
        allocate(state, *here->second.made);
      if (!runAccesses(state, &op, here->second) || fault)
        return false;
      if (model.isReturn(&op))
        leave(state, &op);
      for (const Place &place : here->second.ended)
        release(state, place);
    }
    return true;
  }

  /// The states of the blocks only grow, so an op that runs again costs only
  /// what is new.
  bool runRegions(Contents &state, Operation *op) {
    llvm::SetVector<Block *> worklist;
    auto go = [&](const Contents &from, Block *block) {
      if (!block) {
        afterOps[op].join(from);
        return;
      }
      auto [entry, isNew] = atBlocks.try_emplace(block);
      if (entry->second.join(from) || isNew)
        worklist.insert(block);
    };
    if (op == function.op)
      go(state, &op->getRegion(0).front());
    else
      // What the first call has copied is still there in later ones.
      for (const Jump &jump : model.getEntries(op))
        if (jump.block || !op->hasAttr(kFirstCallAttr))
          go(state, jump.block);
    while (!worklist.empty() && !fault) {
      for (Block *block : worklist.takeVector()) {
        Contents inside = atBlocks.at(block);
        if (!runBlock(inside, *block))
          continue;
        for (const Jump &jump : model.getExits(*block))
          go(jump.block ? withoutErasedBuffers(inside) : inside, jump.block);
      }
    }
    auto after = afterOps.find(op);
    if (after != afterOps.end())
      state = after->second;
    return after != afterOps.end();
  }

  /// Such a buffer may have been reallocated in each iteration of a loop.
  Contents withoutErasedBuffers(Contents state) const {
    for (auto at = state.staleParts.begin(); at != state.staleParts.end();)
      at = !places.buffers[at->first.buffer].root &&
                   at->first.holder == kNewResidency
               ? state.staleParts.erase(at)
               : std::next(at);
    return state;
  }

  void follow() {
    fault.reset();
    atBlocks.clear();
    afterOps.clear();
    Contents state;
    runRegions(state, function.op);
  }

  const Context &context;
  const Function &function;
  Model &model;
  Overlaps overlaps;
  Places places;
  bool hasThreads;
  /// In the order of the text.
  std::vector<PlacedAccess> accesses;
  DenseMap<Operation *, Events> events;
  DenseSet<Operation *> holdsEvents;
  DenseSet<std::pair<unsigned, unsigned>> distinct;
  DenseMap<Operation *, SmallVector<unsigned, 1>> overwrites;
  DenseMap<Block *, Contents> atBlocks;
  DenseMap<Operation *, Contents> afterOps;
  std::optional<ContentFault> fault;
};

} // namespace

static LogicalResult reportContentFault(const ContentFault &fault) {
  InFlightDiagnostic error = emitError(fault.op->getLoc());
  error << "'" << fault.op->getName() << "' ";
  StringRef role = "' makes that write";
  switch (fault.kind) {
  case ContentFault::StaleResidency:
    error << "reads a stale copy in fast memory, which lacks "
          << (fault.cause.op ? "an earlier write" : "its buffer's contents");
    break;
  case ContentFault::StaleHome:
    error << "reads slow memory that lacks an earlier write";
    break;
  case ContentFault::Lost:
    error << "leaves the caller's memory without "
          << (fault.cause.op ? "an earlier write" : "its contents");
    break;
  case ContentFault::InFlight:
    error << "accesses memory that a copy in flight may be using";
    role = "' starts that copy";
    break;
  case ContentFault::NeverEnded:
    error << "leaves a copy in flight";
    role = "' starts that copy";
    break;
  }
  if (fault.cause.op)
    error.attachNote(fault.cause.op->getLoc())
        << "'" << fault.cause.op->getName() << role
        << (fault.cause.isOverlap ? ", to memory that may overlap; arguments "
                                    "with 'llvm.noalias' do not"
                                  : "");
  return error;
}

LogicalResult verify::checkAssignment(const Context &context,
                                      const Function &function) {
  auto assignment = function.op->getAttrOfType<DictionaryAttr>(kAssignmentAttr);
  auto entries = assignment ? assignment.getAs<ArrayAttr>("buffers") : nullptr;
  if (!entries || assignment.get("space") != context.module.model.getSpace())
    return success();
  std::optional<ContentFault> fault =
      ContentChecker(context, function, entries).run();
  return fault ? reportContentFault(*fault) : success();
}

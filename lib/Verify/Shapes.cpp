//===- Shapes.cpp - Which thread accesses which bytes ---------------------===//

#include "Shapes.h"

#include "smem/Dialect/Attributes.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace smem;
using namespace smem::verify;

unsigned Shapes::getScope(Block *block) {
  if (block->getParentOp() == function.op)
    return 0;
  if (unsigned id = scopeOf.lookup(block))
    return id;
  Scope scope{Scope::Other, getScope(block->getParentOp()->getBlock()),
              terms.getDepth(block)};
  if (std::optional<TermId> guard = terms.getGuard(block)) {
    scope.kind = Scope::Guard;
    scope.guard = *guard;
  }
  for (const LoopTerms &loop : terms.getLoops(block)) {
    if (scope.kind == Scope::Loop)
      scope.parent = scopes.insert(scope);
    scope.kind = Scope::Loop;
    scope.loop = loop;
    scope.isSharedOut =
        getDistribution(block->getParentOp()) == Distribution::SharedOut;
  }
  return scopeOf[block] = scopes.insert(scope);
}

bool Shapes::isTransparent(Block *block) {
  unsigned scope = getScope(block);
  return scope && scopes[scope].kind != Scope::Other;
}

ShapeId Shapes::get(const Footprint &footprint, Block *block, Team team) {
  if (footprint.runBytes > kMaxBytes)
    return 0;
  Shape shape;
  shape.scope = getScope(block);
  shape.start =
      terms.get(footprint.start, footprint.operands, footprint.operands.size());
  for (Footprint::Dimension dimension : footprint.dimensions)
    shape.dimensions.emplace_back(dimension.stride, dimension.extent);
  shape.runBytes = footprint.runBytes;
  shape.predicate = footprint.predicate ? terms.get(footprint.predicate) : 0;
  shape.group = function.blocks.lookup(block).group;
  shape.team = team;
  return shapes.insert(shape);
}

/// The loops and guards below `depth`, outermost first.
SmallVector<Scope> Shapes::getScopes(const Shape &shape, unsigned depth) const {
  SmallVector<Scope> around;
  if (shape.predicate)
    around.push_back({Scope::Guard, 0, 0, shape.predicate});
  for (unsigned id = shape.scope; id && scopes[id].depth > depth;
       id = scopes[id].parent)
    if (scopes[id].kind != Scope::Other)
      around.push_back(scopes[id]);
  std::reverse(around.begin(), around.end());
  return around;
}

/// Empty where their number is not known.
Threads Shapes::getThreads(Region *group) {
  Threads threads;
  if (!model.hasThreads(function.op))
    return threads;
  if (group) {
    auto op = llvm::dyn_cast<ConcurrentOpInterface>(group->getParentOp());
    if (std::optional<int64_t> size =
            op ? op.getGroupSize(*group) : std::nullopt)
      threads.emplace_back(terms.getLeaf(Term::GroupIndex), *size);
  } else if (function.blockSize) {
    for (auto [dimension, extent] : llvm::enumerate(*function.blockSize))
      threads.emplace_back(terms.getLeaf(Term::ThreadId, dimension), extent);
  }
  return threads;
}

/// A block of any size has thread 0, and shares out all iterations of a loop
/// that starts at a thread id and steps by the size. That id then has no one
/// value.
void Shapes::spreadOverAnyBlock(SmallVectorImpl<Scope> &around,
                                Threads &threads) {
  for (int64_t dimension = 0; dimension < 3; ++dimension) {
    TermId id = terms.getLeaf(Term::ThreadId, dimension);
    TermId size = terms.getLeaf(Term::BlockSize, dimension);
    auto *shared = llvm::find_if(around, [&](const Scope &scope) {
      return scope.loop.lower == id && scope.loop.step == size;
    });
    if (shared == around.end()) {
      threads.emplace_back(id, 1);
      continue;
    }
    shared->loop.lower = terms.getConstant(0);
    shared->loop.step = terms.getConstant(1);
  }
}

/// Makes the run take in the first dimensions, as long as they leave no gap.
static void lengthenRun(Shape &shape) {
  while (!shape.dimensions.empty()) {
    auto [stride, extent] = shape.dimensions.front();
    auto bytes = llvm::checkedMulAdd(stride, extent - 1, shape.runBytes);
    if (stride > shape.runBytes || !bytes || *bytes > kMaxBytes)
      return;
    shape.runBytes = *bytes;
    shape.dimensions.erase(shape.dimensions.begin());
  }
}

Runs Shapes::findSureRuns(const Shape &shape, unsigned depth,
                          int64_t warpSize) {
  SmallVector<Scope> around = getScopes(shape, depth);
  // Where the thread ids get no values, only what is the same for all counts.
  bool isSharedOut = llvm::any_of(around, std::mem_fn(&Scope::isSharedOut));
  Threads threads = isSharedOut ? Threads() : getThreads(shape.group);
  if (shape.team != Team::None) {
    int64_t size = getTeamSize(shape.team, warpSize);
    int64_t count = 1;
    for (int64_t extent : llvm::make_second_range(threads))
      count *= extent;
    if (!threads.empty() && !shape.group && size != 0 &&
        (shape.team == Team::Warpgroup ? threads[0].second : count) >= size)
      return findTeamRuns(terms, shape, around, threads, size);
    return shape.team == Team::Matrix
               ? findRuns(terms, shape, around, {}, /*unknownGuard=*/false)
               : Runs();
  }
  if (threads.empty() && !isSharedOut && !shape.group &&
      model.hasThreads(function.op))
    spreadOverAnyBlock(around, threads);
  if (std::optional<Shape> linear = linearize(terms, shape, around, threads)) {
    lengthenRun(*linear);
    return findRuns(terms, *linear, {}, {}, /*unknownGuard=*/false);
  }
  return findRuns(terms, shape, around, threads, /*unknownGuard=*/false);
}

/// Leaves out the loops that none of `roots` depends on, which only adds
/// points. Returns whether they depend on a thread id of the block.
static bool dropUnusedLoops(const Terms &terms, ArrayRef<TermId> roots,
                            SmallVector<Scope> &around) {
  DenseSet<TermId> isUsed;
  for (TermId root : roots)
    isUsed.insert_range(terms.getFormula(root));
  for (const Scope &scope : llvm::reverse(around))
    if (isUsed.contains(scope.loop.variable))
      for (TermId id : {scope.loop.lower, scope.loop.upper, scope.loop.step})
        isUsed.insert_range(terms.getFormula(id));
  llvm::erase_if(around, [&](const Scope &scope) {
    return scope.kind == Scope::Loop && !isUsed.contains(scope.loop.variable);
  });
  return llvm::any_of(
      isUsed, [&](TermId id) { return terms[id].kind == Term::ThreadId; });
}

SmallVector<ByteRange, 1> verify::joinRuns(const Runs &runs) {
  SmallVector<ByteRange, 1> joined;
  for (const Run &run : runs.runs) {
    if (!joined.empty() && run.bytes.begin <= joined.back().end)
      joined.back().end = std::max(joined.back().end, run.bytes.end);
    else
      joined.push_back(run.bytes);
  }
  return joined;
}

static Runs intersectRuns(const Runs &a, const Runs &b) {
  Runs both;
  SmallVector<ByteRange, 1> others = joinRuns(b);
  ArrayRef<ByteRange> rest = others;
  for (ByteRange bytes : joinRuns(a)) {
    rest = rest.drop_while(
        [&](ByteRange other) { return other.end <= bytes.begin; });
    for (ByteRange other : rest.take_while(
             [&](ByteRange other) { return other.begin < bytes.end; }))
      both.runs.push_back({bytes.intersect(other), Run::kSeveralThreads});
  }
  both.end = both.runs.empty() ? 0 : both.runs.back().bytes.end;
  return both;
}

/// Calls `visit` with the variables of `loops` bound to each iteration, while
/// it returns true. Returns whether all have been visited.
static bool forAllIterations(Terms &terms, ArrayRef<Scope> loops,
                             function_ref<bool()> visit) {
  if (loops.empty())
    return visit();
  const LoopTerms &loop = loops.front().loop;
  auto evaluate = [&](TermId id) {
    std::optional<int64_t> value = terms.evaluate(terms.getFormula(id));
    return value && llvm::isInt<40>(*value) ? value : std::nullopt;
  };
  auto lower = evaluate(loop.lower), upper = evaluate(loop.upper),
       step = evaluate(loop.step);
  if (!lower || !upper || !step || *step <= 0 ||
      (*upper - *lower) / *step > kMaxPoints)
    return false;
  bool goesOn = true;
  for (int64_t i = *lower; goesOn && i < *upper; i += *step) {
    terms.bind(loop.variable, i);
    goesOn = forAllIterations(terms, loops.drop_front(), visit);
  }
  terms.bind(loop.variable, std::nullopt);
  return goesOn;
}

/// The variables of loops further out may go into the shape. What it accesses
/// in each of their iterations is sure too.
Runs Shapes::findRunsOfAllIterations(const Shape &shape, unsigned depth,
                                     int64_t warpSize) {
  SmallVector<TermId> roots = {shape.start};
  for (const Scope &scope : getScopes(shape, depth))
    llvm::append_values(roots, scope.guard, scope.loop.lower, scope.loop.upper,
                        scope.loop.step);
  llvm::erase(roots, 0U);
  SmallVector<Scope> outer = getScopes(shape, 0);
  llvm::erase_if(outer, [&](const Scope &scope) {
    return scope.kind != Scope::Loop || scope.depth > depth;
  });
  dropUnusedLoops(terms, roots, outer);
  std::optional<Runs> common;
  int64_t budget = 4 * kMaxPoints;
  auto visit = [&] {
    Runs runs = findSureRuns(shape, depth, warpSize);
    budget -= runs.points + 1;
    common = common ? intersectRuns(*common, runs) : std::move(runs);
    return budget > 0 && !common->runs.empty();
  };
  if (!outer.empty() && forAllIterations(terms, outer, visit) && common)
    return std::move(*common);
  return findSureRuns(shape, depth, warpSize);
}

Runs Shapes::findPossibleRuns(const Shape &shape) {
  SmallVector<Scope> around = getScopes(shape, 0);
  Region *group =
      dropUnusedLoops(terms, shape.start, around) ? nullptr : shape.group;
  Threads threads = getThreads(group);
  Runs result = findRuns(terms, shape, around, threads, /*unknownGuard=*/true);
  result.group = group;
  if (threads.empty())
    for (Run &run : result.runs)
      run.thread = Run::kSeveralThreads;
  return result;
}

std::shared_ptr<const Runs> Shapes::getRuns(ShapeId id, unsigned depth,
                                            int64_t warpSize) {
  if (!terms.hasWarpSize() && shapes[id].team != Team::Gather)
    warpSize = 0;
  if (std::shared_ptr<const Runs> runs = known.lookup({id, depth, warpSize}))
    return runs;
  if (knownRuns > kMaxPoints) {
    known.clear();
    knownRuns = 0;
  }
  if (warpSize)
    terms.bind(terms.getLeaf(Term::WarpSize), warpSize);
  auto runs = std::make_shared<const Runs>(
      depth == kPossible
          ? findPossibleRuns(shapes[id])
          : findRunsOfAllIterations(shapes[id], depth, warpSize));
  if (warpSize)
    terms.bind(terms.getLeaf(Term::WarpSize), std::nullopt);
  knownRuns += runs->runs.size();
  return known[{id, depth, warpSize}] = runs;
}

double Shapes::estimatePoints(const Footprint &footprint, Block *block) {
  ShapeId id = get(footprint, block);
  if (!id)
    return 0;
  const Shape &shape = shapes[id];
  Formula address = terms.getFormula(shape.start);
  double points = 1;
  for (int64_t extent : llvm::make_second_range(shape.dimensions))
    points *= static_cast<double>(extent);
  for (auto [leaf, extent] : getThreads(shape.group))
    points *=
        llvm::is_contained(address, leaf) ? static_cast<double>(extent) : 1;
  for (const Scope &scope : getScopes(shape, 0)) {
    if (!llvm::is_contained(address, scope.loop.variable))
      continue;
    auto evaluate = [&](TermId bound) {
      return terms.evaluate(terms.getFormula(bound));
    };
    auto upper = evaluate(scope.loop.upper), step = evaluate(scope.loop.step),
         lower = evaluate(scope.loop.lower);
    if (lower && upper && step && *step > 0)
      points *= (static_cast<double>(*upper) - static_cast<double>(*lower)) /
                static_cast<double>(*step);
  }
  return points;
}

std::shared_ptr<const Runs> Shapes::getPossibleRuns(const Footprint &footprint,
                                                    Block *block,
                                                    int64_t warpSize) {
  ShapeId shape = get(footprint, block);
  auto runs = shape ? getRuns(shape, kPossible, warpSize) : nullptr;
  return runs && runs->isComplete ? runs : nullptr;
}

/// Whether no byte is accessed twice, and so none by two threads.
bool Shapes::isTiling(ShapeId id) {
  const Shape &shape = shapes[id];
  SmallVector<Scope> around = getScopes(shape, 0);
  dropUnusedLoops(terms, shape.start, around);
  llvm::erase_if(around,
                 [](Scope &scope) { return scope.kind != Scope::Loop; });
  Threads threads = getThreads(shape.group);
  std::optional<Shape> linear = linearize(terms, shape, around, threads);
  if (!linear || threads.empty())
    return false;
  int64_t span = linear->runBytes;
  for (auto [stride, extent] : linear->dimensions) {
    auto wider = llvm::checkedMulAdd(stride, extent - 1, span);
    if (stride < span || !wider)
      return false;
    span = *wider;
  }
  return true;
}

namespace {

/// How far the runs seen so far reach, for any thread but a given one.
class Reach {
public:
  void add(int64_t end, int64_t thread) {
    if (thread != leader)
      second = std::max(second, std::min(first, end));
    if (end > first) {
      first = end;
      leader = thread;
    }
  }
  int64_t getForOthers(int64_t thread) const {
    return thread == leader && thread != Run::kSeveralThreads ? second : first;
  }

private:
  int64_t first = INT64_MIN, second = INT64_MIN;
  int64_t leader = Run::kSeveralThreads;
};

} // namespace

/// Sweeps over both lists at once. The runs of `b` count from `distance`.
static bool isSameThread(const Runs &a, const Runs &b, int64_t distance,
                         ByteRange shared) {
  if (a.runs.empty() || b.runs.empty() ||
      shared.intersect({a.runs.front().bytes.begin, a.end})
          .intersect({b.runs.front().bytes.begin + distance, b.end + distance})
          .isEmpty())
    return true;
  std::array<ArrayRef<Run>, 2> rest = {a.runs, b.runs};
  std::array<Reach, 2> reach;
  while (!rest[0].empty() || !rest[1].empty()) {
    bool isB = rest[0].empty() ||
               (!rest[1].empty() && rest[1].front().bytes.begin + distance <
                                        rest[0].front().bytes.begin);
    Run run = rest[isB].consume_front();
    int64_t base = isB ? distance : 0;
    ByteRange bytes =
        shared.intersect({run.bytes.begin + base, run.bytes.end + base});
    if (bytes.isEmpty())
      continue;
    int64_t thread = a.group == b.group ? run.thread : Run::kSeveralThreads;
    if (reach[!isB].getForOthers(thread) > bytes.begin)
      return false;
    reach[isB].add(bytes.end, thread);
  }
  return true;
}

bool Shapes::isSameThread(ShapeId a, int64_t baseA, ShapeId b, int64_t baseB,
                          ByteRange shared) {
  if (!a || !b)
    return false;
  int64_t distance = baseB - baseA;
  shared = {shared.begin - baseA, shared.end - baseA};
  auto [entry, isNew] =
      sameThread.try_emplace({a, b, distance, shared.begin, shared.end}, true);
  if (!isNew || (a == b && distance == 0 && isTiling(a)))
    return entry->second;
  std::shared_ptr<const Runs> first = getRuns(a, kPossible);
  std::shared_ptr<const Runs> second = getRuns(b, kPossible);
  return entry->second = first->isComplete && second->isComplete &&
                         ::isSameThread(*first, *second, distance, shared);
}

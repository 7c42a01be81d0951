//===- Addresses.cpp - Where a fill writes --------------------------------===//

#include "Find/Addresses.h"

#include "Divisors.h"
#include "Transfers.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace smem;
using namespace smem::multibuffer;

/// No block is larger in any dimension.
static constexpr std::array<int64_t, 3> kLargestBlock = {1024, 1024, 1024};
static constexpr int64_t kMaxEnumerated = 1 << 21;

FillAddresses::FillAddresses(const FunctionAnalysis &analysis, Block *body,
                             BufferRoot root)
    : Indices(/*hasThreads=*/true,
              analysis.function.blockSize.value_or(kLargestBlock)),
      model(analysis.model), knownSize(analysis.function.blockSize), body(body),
      root(root) {}

/// A value that is only bounded becomes a variable, which can only make more
/// addresses possible.
Index FillAddresses::refine(Value value, Index index) {
  IndexAlgebra &numbers = getAlgebra();
  if (std::optional<ThreadRegister> source = getThreadRegister(value)) {
    bool isRight = source->kind == ThreadRegister::ThreadId ||
                   (knownSize && index.isKnown);
    int64_t extent = source->kind == ThreadRegister::LaneId
                         ? kWaveLanes
                         : kLargestBlock[0] + 1;
    return isRight ? index : numbers.makeVariable(extent);
  }
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  if (index.isKnown || !loop || !get(loop.getLowerBound()).isNatural())
    return index;
  std::optional<int64_t> end = getUpperBound(loop.getUpperBound(), knownSize);
  return end ? numbers.makeVariable(*end) : index;
}

std::optional<Footprint> FillAddresses::getFootprint(const FillWrite &write) {
  std::optional<Footprint> footprint;
  if (write.isDistributed)
    footprint =
        model.getViewFootprint(getViewed(write.target)->get(), write.op);
  else if (std::optional<CutFootprint> cut =
               getCutWrite(model, write.op, write.target))
    footprint = *cut;
  else if (std::optional<BoxAccess> store = matchStore(write.op))
    footprint = getBox(write.op, write.target, store->operands, store->extents,
                       store->map);
  return footprint && root.is(footprint->root) ? footprint : std::nullopt;
}

int64_t FillAddresses::getAlignment(const FillWrite &write) {
  std::optional<BoxAccess> store = matchStore(write.op);
  int64_t element = std::max<int64_t>(getElementBytes(write.target), 1);
  std::optional<Footprint> footprint = getFootprint(write);
  if (!footprint)
    return element;
  Index start = getStart(*footprint);
  int64_t proven = start.isKnown ? std::gcd(kMaxCopyBytes, start.constant) : 1;
  for (Index::Term term : start.terms)
    proven = std::gcd(proven, term.factor);
  if (!write.isDistributed)
    proven = std::max(proven, store ? store->alignment
                                    : getKnownAlignment(write.target));
  // The last dimension of a footprint that may be cut short is its run.
  for (Footprint::Dimension rows : footprint->dimensions)
    if (rows.extent != 1 && rows.stride != footprint->runBytes)
      proven = std::gcd(proven, rows.stride);
  return std::max(proven, element);
}

//===--- All runs of a write ----------------------------------------------===//

SmallVector<const Index *> FillAddresses::Nest::getParts() const {
  SmallVector<const Index *> parts = {&start};
  llvm::append_range(parts, llvm::make_pointer_range(iterations));
  llvm::append_range(parts, llvm::make_pointer_range(loopConditions));
  return parts;
}

static Index getIndexOfAtom(IndexAlgebra &numbers, unsigned atom) {
  Index index = 0;
  index.terms.push_back({atom, 1});
  index.high = numbers.getAtom(atom).high;
  return index;
}

bool FillAddresses::addLoop(Block *block, Nest &nest) {
  nest.loops.push_back(block);
  Entry entry = getEntry(block);
  if (entry.condition.isKnown && !entry.iterations.empty()) {
    nest.isExact &= !entry.isSharedOut;
    nest.loopConditions.push_back(entry.condition);
    for (unsigned atom : entry.iterations)
      nest.iterations.push_back(getIndexOfAtom(getAlgebra(), atom));
    return true;
  }
  auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
  nest.isExact = false;
  nest.iterations.push_back(loop ? get(loop.getInductionVar()) : Index());
  return nest.iterations.back().isKnown;
}

static bool isArm(Block *block) {
  return isa<affine::AffineIfOp, scf::IfOp, scf::IndexSwitchOp>(
      block->getParentOp());
}

std::optional<FillAddresses::Nest>
FillAddresses::getNest(const FillWrite &write, bool needsStart) {
  std::optional<Footprint> footprint =
      needsStart ? getFootprint(write) : Footprint();
  if (!footprint)
    return std::nullopt;
  Nest nest{*footprint, needsStart ? getStart(*footprint) : 0};
  for (Block *block = getWithMask(write.op)->getBlock(); block != body;
       block = block->getParentOp()->getBlock()) {
    if (isArm(block))
      nest.branchConditions.push_back(getEntry(block).condition);
    else if (!addLoop(block, nest))
      return std::nullopt;
  }
  return nest.start.isKnown ? std::optional(nest) : std::nullopt;
}

SmallVector<Index> FillAddresses::getVariables(ArrayRef<const Index *> parts) {
  SmallVector<Index> variables;
  for (unsigned atom : getAlgebra().getSupport(parts))
    if (getAlgebra().getAtom(atom).kind == IndexAlgebra::Kind::Variable)
      variables.push_back(getIndexOfAtom(getAlgebra(), atom));
  return variables;
}

bool FillAddresses::enumerate(
    ArrayRef<const Index *> parts, int64_t workPerPoint,
    function_ref<void(IndexAlgebra::Evaluator)> visit) {
  for (const Index &variable : getVariables(parts))
    if (workPerPoint > kMaxEnumerated ||
        (workPerPoint *= variable.high + 1) > kMaxEnumerated)
      return false;
  getAlgebra().enumerate(getAlgebra().getSupport(parts), visit);
  return true;
}

static bool allHold(ArrayRef<Index> conditions,
                    IndexAlgebra::Evaluator evaluate) {
  return llvm::all_of(conditions, [&](const Index &condition) {
    return evaluate(condition) == 1;
  });
}

static void forEachRun(int64_t begin, ArrayRef<Footprint::Dimension> dimensions,
                       function_ref<void(int64_t)> visit) {
  if (dimensions.empty())
    return visit(begin);
  for (int64_t index : llvm::seq(dimensions.back().extent))
    forEachRun(begin + index * dimensions.back().stride, dimensions.drop_back(),
               visit);
}

static int64_t countRuns(const Footprint &footprint) {
  int64_t runs = 1;
  for (Footprint::Dimension dimension : footprint.dimensions)
    runs = std::min(runs * dimension.extent, kMaxEnumerated + 1);
  return runs;
}

static bool hasAtom(ArrayRef<Index> variables, unsigned atom) {
  return llvm::any_of(variables, [&](const Index &variable) {
    return variable.terms.front().atom == atom;
  });
}

bool FillAddresses::areDisjoint(ArrayRef<const FillWrite *> writes,
                                bool acrossThreads) {
  SmallVector<Nest, 1> nests;
  SmallVector<Index> iterations;
  for (const FillWrite *write : writes) {
    std::optional<Nest> nest = getNest(*write);
    if (!nest)
      return false;
    llvm::append_range(iterations, nest->iterations);
    nests.push_back(std::move(*nest));
  }
  // What a thread adds to all its addresses makes no difference among them.
  Index common = 0;
  for (Index::Term term : nests.front().start.terms) {
    Index part = getIndexOfAtom(getAlgebra(), term.atom);
    if (!acrossThreads && llvm::none_of(iterations, [&](const Index &variable) {
          return hasAtom(getVariables(&part), variable.terms.front().atom);
        }))
      common = getAlgebra().add(common, part, term.factor);
  }
  SmallVector<const Index *> all;
  for (Nest &nest : nests) {
    if (!(nest.start = getAlgebra().add(nest.start, common, -1)).isKnown)
      return false;
    llvm::append_range(all, nest.getParts());
  }
  // These keep their values while one thread makes one fill.
  SmallVector<Index> fixed = getVariables(all);
  llvm::erase_if(fixed, [&](const Index &variable) {
    return hasAtom(iterations, variable.terms.front().atom);
  });

  // (the values of `fixed`, begin, end)
  std::vector<std::array<int64_t, 3>> runs;
  for (const Nest &nest : nests) {
    SmallVector<const Index *> parts = nest.getParts();
    if (!acrossThreads)
      llvm::append_range(parts, llvm::make_pointer_range(fixed));
    auto addRuns = [&](IndexAlgebra::Evaluator evaluate) {
      int64_t thread = 0;
      for (const Index &variable : acrossThreads ? ArrayRef<Index>() : fixed)
        thread = thread * (variable.high + 1) + evaluate(variable);
      if (allHold(nest.loopConditions, evaluate))
        forEachRun(evaluate(nest.start), nest.footprint.dimensions,
                   [&](int64_t at) {
                     runs.push_back({thread, at, at + nest.footprint.runBytes});
                   });
    };
    if (!enumerate(parts, countRuns(nest.footprint), addRuns) ||
        runs.size() > kMaxEnumerated)
      return false;
  }
  llvm::sort(runs);
  return std::adjacent_find(runs.begin(), runs.end(),
                            [](const auto &a, const auto &b) {
                              return a[0] == b[0] && a[2] > b[1];
                            }) == runs.end();
}

bool FillAddresses::areAlike(const FillWrite &a, const FillWrite &b) {
  std::optional<Nest> one = getNest(a), other = getNest(b);
  auto isSame = [](Footprint::Dimension x, Footprint::Dimension y) {
    return x.extent == y.extent && x.stride == y.stride;
  };
  return one && other && one->loops == other->loops &&
         getAlgebra().add(one->start, other->start, -1).getConstant() == 0 &&
         one->footprint.runBytes == other->footprint.runBytes &&
         llvm::equal(one->footprint.dimensions, other->footprint.dimensions,
                     isSame);
}

bool FillAddresses::covers(const FillWrite &write, int64_t bytes) {
  std::optional<Nest> nest = getNest(write);
  if (!knownSize || !nest || write.op->getBlock() != body)
    return false;
  int64_t written = countRuns(nest->footprint) * nest->footprint.runBytes;
  for (const Index &variable : getVariables(&nest->start)) {
    auto isThisId = [&](unsigned dimension) {
      return getThreadId(dimension).terms == variable.terms;
    };
    if (llvm::none_of(llvm::seq(3U), isThisId))
      return false;
    written *= variable.high + 1;
  }
  return written == bytes && areDisjoint(&write, /*acrossThreads=*/true);
}

/// The thread ids are the first variables, so each iteration visits the threads
/// in the order of their linear ids.
std::optional<int64_t>
FillAddresses::countWaveRuns(const FillWrite &write,
                             std::optional<int64_t> laneBytes) {
  std::optional<Nest> nest =
      getNest(write, /*needsStart=*/laneBytes.has_value());
  Index id = getLinearThreadId();
  if (!knownSize || (id.high + 1) % kWaveLanes != 0 || !nest ||
      !nest->isExact ||
      !llvm::all_of(nest->branchConditions, std::mem_fn(&Index::isKnown)))
    return std::nullopt;
  llvm::append_range(nest->loopConditions, nest->branchConditions);
  SmallVector<const Index *> parts = nest->getParts();
  parts.push_back(&id);
  if (getVariables(parts).size() !=
      getVariables(&id).size() + nest->iterations.size())
    return std::nullopt;

  SmallVector<int64_t> counts((id.high + 1) / kWaveLanes);
  bool isInStep = true, runs = false;
  int64_t first = 0;
  auto addLane = [&](IndexAlgebra::Evaluator evaluate) {
    int64_t thread = evaluate(id), lane = thread % kWaveLanes;
    bool holds = allHold(nest->loopConditions, evaluate);
    if (lane == 0) {
      first = evaluate(nest->start);
      counts[thread / kWaveLanes] += runs = holds;
    }
    isInStep &=
        holds == runs && (!runs || !laneBytes ||
                          evaluate(nest->start) == first + lane * *laneBytes);
  };
  if (!enumerate(parts, 1, addLane) || !isInStep)
    return std::nullopt;
  return *llvm::min_element(counts);
}

std::optional<int64_t> FillAddresses::getFixedTripCount(scf::ForOp loop) {
  Entry entry = getEntry(loop.getBody());
  if (!knownSize || !entry.condition.isKnown || entry.condition.low != 1)
    return std::nullopt;
  return getAlgebra().getAtom(entry.iterations.front()).high + 1;
}

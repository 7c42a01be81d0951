//===- Description.cpp - A plan as a report -------------------------------===//

#include "smem/Describe/Description.h"

#include "LivenessReasons.h"
#include "smem/Describe/Doubts.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Pools.h"
#include "smem/Models/Spaces.h"
#include "smem/Report/Figures.h"

#include "llvm/Support/ScopedPrinter.h"

#include <numeric>

using namespace mlir;
using namespace smem;

static StringRef getSymbol(Operation *op) {
  auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  return name ? name.strref() : "";
}

StringRef smem::getFunctionName(Operation *function) {
  while (getSymbol(function).empty() && function->getParentOp())
    function = function->getParentOp();
  return getSymbol(function);
}

report::Location smem::describeLocation(Location loc) {
  // Inlining may nest locations without bound.
  constexpr size_t kMaxLines = 16;
  report::Location location;
  DenseSet<Location> seen;
  loc->walk([&](Location part) {
    if (!seen.insert(part).second)
      return WalkResult::skip();
    if (auto place = dyn_cast<FileLineColRange>(part))
      location.push_back({place.getFilename().str(), place.getStartLine(),
                          place.getStartColumn()});
    return location.size() < kMaxLines ? WalkResult::advance()
                                       : WalkResult::interrupt();
  });
  return location;
}

static report::Kind describe(Site::Kind kind) {
  switch (kind) {
  case Site::Kind::Allocation:
    return report::Kind::Allocation;
  case Site::Kind::Attribution:
    return report::Kind::Attribution;
  case Site::Kind::Global:
    return report::Kind::Global;
  case Site::Kind::Scratch:
    return report::Kind::Scratch;
  case Site::Kind::Frame:
    return report::Kind::Frame;
  }
  llvm_unreachable("every kind has a case");
}

static report::Access describe(const Access &access) {
  if (access.kind == Access::Kind::Start)
    return report::Access::Start;
  if (access.kind == Access::Kind::End)
    return report::Access::End;
  if (access.reads && access.writes)
    return report::Access::Update;
  return access.reads ? report::Access::Read : report::Access::Write;
}

static std::string getName(const Buffer &buffer,
                           const DescriptionSource &source) {
  if (buffer.callee)
    return "@" + getFunctionName(buffer.callee->op).str();
  if (buffer.site->kind == Site::Kind::Global)
    return "@" + getSymbol(buffer.site->op).str();
  if (StringRef own = source.getName(*buffer.site); !own.empty())
    return own.str();
  auto name = buffer.site->loc->findInstanceOf<NameLoc>();
  return name ? name.getName().str() : "";
}

/// An op's read and write of one buffer are one use.
static void addUse(std::vector<report::Use> &uses, report::Use use) {
  using report::Access;
  auto isPlain = [](Access access) {
    return access != Access::Start && access != Access::End;
  };
  bool isSameOp = !uses.empty() && uses.back().op == use.op;
  if (isSameOp && uses.back().access == use.access)
    return;
  if (isSameOp && isPlain(uses.back().access) && isPlain(use.access))
    uses.back().access = Access::Update;
  else
    uses.push_back(use);
}

namespace {

/// What the callers of a function take from its description.
struct Described {
  unsigned index = 0;
  int64_t bytesWithoutReuse = 0;
  int64_t barriersAdded = 0;
  int64_t fencesAdded = 0;
};
using Functions = DenseMap<Operation *, Described>;

/// The steps are the times of the analysis, less those with no op.
class FunctionDescriber {
public:
  FunctionDescriber(const FunctionAnalysis &analysis,
                    const FunctionAllocation &allocation,
                    const FunctionDoubts &doubts,
                    const DescriptionSource &source, const Functions &functions,
                    Surroundings &surroundings)
      : analysis(analysis), graph(analysis.graph), function(analysis.function),
        allocation(allocation), doubts(doubts), source(source),
        functions(functions), surroundings(surroundings),
        options(source.getOptions(function)) {}

  report::Arena run(ArrayRef<Insertion> added) {
    arena.name = getFunctionName(function.op);
    arena.op = function.op->getName().getStringRef();
    arena.location = describeLocation(function.op->getLoc());
    Attribute space = analysis.model.getSpace();
    arena.space = isWorkgroupSpace(space) ? "workgroup"
                  : isPrivateSpace(space) ? "private"
                                          : llvm::to_string(space);
    addOps();
    addBarriers(added);
    addBuffers();
    addFigures();
    arena.assignment = describeAssignment(
        analysis, locals, [&](unsigned node) { return getStep(node); });
    arena.rings = describeRings(function.op);
    if (function.isRoot) {
      addLimits();
      addPoolNotes();
    }
    return std::move(arena);
  }

private:
  report::Op describeOp(Operation *op, int64_t step) const {
    return {source.getOrigin(op)->getName().getStringRef().str(), step,
            describeLocation(op->getLoc())};
  }

  std::string nameWithLine(Operation *op) const {
    report::Op described = describeOp(op, 0);
    if (described.location.empty())
      return described.name;
    return described.name + " in line " +
           std::to_string(described.location.front().line);
  }

  static bool hasOp(const Node &node) {
    return node.kind != Node::Kind::Start && node.kind != Node::Kind::Join;
  }

  void addOps() {
    steps.resize(analysis.divergent.getEndTime() + 1);
    for (auto [index, node] : llvm::enumerate(graph))
      if (hasOp(node))
        steps[analysis.divergent.getTime(index) + 1] = 1;
    std::partial_sum(steps.begin(), steps.end(), steps.begin());
    for (auto [index, node] : llvm::enumerate(graph)) {
      opOfNode.push_back(arena.ops.size());
      if (!hasOp(node))
        continue;
      firstSteps.try_emplace(node.op, getStep(index));
      arena.ops.push_back(describeOp(node.op, getStep(index)));
    }
  }

  int64_t getStep(unsigned node) const {
    return steps[analysis.divergent.getTime(node)];
  }

  /// For the start of a block or the end of an op, that is the next op.
  unsigned getOp(unsigned node) const {
    return std::min<unsigned>(opOfNode[node], arena.ops.size() - 1);
  }

  void addBarriers(ArrayRef<Insertion> added) {
    for (const Insertion &insertion : added) {
      Operation *before = insertion.before;
      Sync kind = insertion.kind;
      if (kind == Sync::Wait) {
        while (before->hasAttr(kInsertedAttr) && before->getNextNode())
          before = before->getNextNode();
        arena.notes.push_back(("a wait for the accesses of " + insertion.queue +
                               " is added before " + nameWithLine(before))
                                  .str());
        continue;
      }
      while (before && !firstSteps.contains(before))
        before = before->getNextNode();
      bool isFence = kind == Sync::ProxyFence;
      arena.barriers.push_back(
          {firstSteps.lookup_or(before, steps.back()), true, isFence});
      ++(isFence ? arena.fencesAdded : arena.barriersAdded);
    }
    for (auto [index, node] : llvm::enumerate(graph)) {
      Sync sync = node.facts ? node.facts->sync : Sync::None;
      if ((sync == Sync::Barrier || sync == Sync::ProxyFence) &&
          !node.op->hasAttr(kInsertedAttr))
        arena.barriers.push_back(
            {getStep(index), false, sync == Sync::ProxyFence});
    }
    llvm::sort(arena.barriers, [](report::Barrier a, report::Barrier b) {
      return std::tuple(a.step, !a.isAdded, !a.isFence) <
             std::tuple(b.step, !b.isAdded, !b.isFence);
    });
  }

  std::vector<solver::Interval>
  toSteps(ArrayRef<solver::Interval> lifetime) const {
    std::vector<solver::Interval> result;
    for (auto [lower, upper] : lifetime) {
      if (!result.empty() && result.back().upper == steps[lower])
        result.back().upper = steps[upper];
      else if (steps[lower] != steps[upper])
        result.push_back({steps[lower], steps[upper]});
    }
    return result;
  }

  report::Buffer describeBuffer(const Buffer &buffer, unsigned index) const {
    const Site &site = *buffer.site;
    Extent extent = allocation.extents[index];
    report::Buffer result{getName(buffer, source), describe(site.kind),
                          source.getPurpose(site), describeLocation(site.loc)};
    result.size = extent.end - extent.begin;
    result.alignment = buffer.alignment;
    result.offset = extent.begin;
    result.half = extent.half;
    result.isPinned = site.pinnedOffset.has_value();
    result.isLiveAtPeak = llvm::binary_search(allocation.peak, index);
    if (buffer.callee && !buffer.callee->isRoot)
      result.callee = functions.at(buffer.callee->op).index;
    const solver::Buffer &entry = allocation.problem.buffers[index];
    result.lifetime = toSteps(
        entry.windows.empty() ? allocation.lifetimes[index] : entry.lifetime);
    for (auto [time, bytes] : entry.windows)
      for (solver::Interval span : toSteps(time))
        result.windows.push_back({span, bytes});
    return result;
  }

  /// Also makes `problem`, which leaves out the buffers of callers.
  void addBuffers() {
    const BufferUses &uses = analysis.uses;
    auto reasons = findLivenessReasons(analysis, allocation);
    std::vector<unsigned> numbers;
    for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
      numbers.push_back(arena.buffers.size());
      if (!buffer.isLocal)
        continue;
      locals.push_back(index);
      problem.buffers.push_back(allocation.problem.buffers[index]);
      arena.buffers.push_back(describeBuffer(buffer, index));
      for (auto [cause, node] : reasons[index])
        arena.buffers.back().reasons.push_back(
            {cause, node ? std::optional(getOp(*node)) : std::nullopt});
    }
    for (auto [a, b] : allocation.problem.conflicts)
      if (uses.buffers[a].isLocal && uses.buffers[b].isLocal)
        problem.conflicts.emplace_back(numbers[a], numbers[b]);

    auto accesses = llvm::to_vector(llvm::make_pointer_range(uses.accesses));
    llvm::sort(accesses, [](const Access *a, const Access *b) {
      return std::pair(a->node, a) < std::pair(b->node, b);
    });
    for (const Access *access : accesses)
      for (unsigned buffer : uses.getBuffers(access->alias))
        if (uses.buffers[buffer].isLocal)
          addUse(arena.buffers[numbers[buffer]].uses,
                 {getOp(access->node), describe(*access)});
  }

  void addFigures() {
    arena.bytes = allocation.size;
    arena.lowerBound = std::min(allocation.lowerBound, allocation.size);
    if (llvm::any_of(arena.buffers, [](const report::Buffer &buffer) {
          return !buffer.windows.empty();
        }))
      report::markPeakOfWindows(arena);
    solver::Problem apart = problem;
    std::vector<int64_t> offsets;
    for (auto [index, entry] : llvm::zip(locals, apart.buffers)) {
      const Buffer &buffer = analysis.uses.buffers[index];
      offsets.push_back(allocation.extents[index].begin);
      entry.pinnedOffset = buffer.site->pinnedOffset;
      if (buffer.callee && buffer.callee->component != function.component)
        entry.size = functions.at(buffer.callee->op).bytesWithoutReuse;
    }
    arena.bytesWithoutReuse = report::getBytesWithoutReuse(std::move(apart));
    if (function.isRecursive) {
      // Its calls take the frame that they are in, which other functions share.
      arena.bytesWithoutReuse = std::max(arena.bytesWithoutReuse, arena.bytes);
      arena.leastBytes = arena.bytes;
      arena.hasAllSavings = false;
    } else {
      addSavings();
    }
    bool isOurs =
        llvm::none_of(analysis.uses.buffers, [](const Buffer &buffer) {
          return buffer.getExistingOffset();
        });
    if (isOurs && solver::checkPlacement(problem, offsets)) {
      arena.lowerBound = allocation.lowerBound;
      arena.notes.emplace_back("the allocator would not accept these offsets; "
                               "check them with smem-verify");
    }
  }

  void addSavings() {
    report::addSavings(arena, problem, allocation.leastSize, options.solver);
    arena.conservativeBytes = doubts.cost;
    for (const Doubt &doubt : doubts.doubts)
      arena.doubts.push_back({doubt.assumption, describeOp(doubt.op, 0),
                              doubt.bytesWithout, doubt.needsOthers});
  }

  void addPoolNotes() {
    Model &model = analysis.model;
    if (!isWorkgroupSpace(model.getSpace()))
      return;
    SmallVector<Pool, 0> pools = findStaticPools(model, function.op);
    if (auto dynamic = findDynamicPool(model, surroundings, function.op))
      pools.push_back(std::move(*dynamic));
    for (const Pool &pool : pools) {
      std::string note =
          pool.isDynamic ? "the dynamic shared memory" : "a buffer of bytes";
      note += " keeps its author's layout, because ";
      if (pool.obstacle) {
        arena.notes.push_back(note + nameWithLine(pool.obstacle) + " " +
                              pool.reason.str());
      } else if (pool.isDynamic) {
        arena.notes.push_back(note + "no other is known that is smaller and "
                                     "suits every launcher");
      }
    }
  }

  void addLimits() {
    MemoryLayout layout =
        surroundings.layOut(function.op, arena.bytes, options.target);
    for (auto [op, bytes] : layout.unplanned)
      arena.unplanned.push_back({describeOp(op, 0), bytes});
    if (layout.padding != 0) {
      arena.unplanned.push_back({describeOp(function.op, 0), layout.padding});
      arena.unplanned.back().op.name = "padding";
    }
    if (options.getLimit())
      arena.limit = layout.compareWith(*options.getLimit()).second;
    // Nothing but its limit is known of a chip that the table lacks.
    if (!options.target || !lookupTarget(options.target->name))
      return;
    arena.target = options.target->name;
    arena.occupancy = report::getOccupancy(
        *options.target, arena.bytes + arena.getUnplannedBytes(),
        source.getResources(function));
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const Function &function;
  const FunctionAllocation &allocation;
  const FunctionDoubts &doubts;
  const DescriptionSource &source;
  const Functions &functions;
  Surroundings &surroundings;
  AllocationOptions options;

  report::Arena arena;
  /// For each time, and for the end, how many steps lie before it.
  std::vector<int64_t> steps;
  std::vector<unsigned> opOfNode;
  DenseMap<Operation *, int64_t> firstSteps;
  /// For each of the arena's buffers, its index in the analysis.
  std::vector<unsigned> locals;
  solver::Problem problem;
};

} // namespace

void smem::describePlan(const ModuleAnalysis &module,
                        const Allocation &allocation, ArrayRef<Insertion> added,
                        const DescriptionSource &source,
                        report::Report &report) {
  const FunctionGraph &graph = module.getFunctions();
  auto getArenas = [&](const Function &function) -> auto & {
    return function.isRoot ? report.kernels : report.callees;
  };
  // A callee without buffers is left out, unless it has got a barrier.
  DenseMap<Operation *, SmallVector<Insertion, 0>> addedTo;
  for (Insertion insertion : added)
    addedTo[module.getModel().getFunctionOf(insertion.before)].push_back(
        insertion);
  Functions functions;
  Surroundings surroundings(module.getModel());
  for (const Function *function : graph.getInTextOrder()) {
    if (function->isRoot || function->usesSpace ||
        addedTo.contains(function->op)) {
      functions[function->op].index = getArenas(*function).size();
      getArenas(*function).emplace_back();
    }
  }

  ModuleDoubts doubts;
  for (const Function *function : graph.getCalleesFirst()) {
    auto found = functions.find(function->op);
    if (found == functions.end())
      continue;
    Described &own = found->second;
    report::Arena &arena = getArenas(*function)[own.index];
    FunctionDoubts ownDoubts =
        findDoubts(module.get(*function), allocation.at(function),
                   source.getOptions(*function), doubts);
    arena = FunctionDescriber(module.get(*function), allocation.at(function),
                              ownDoubts, source, functions, surroundings)
                .run(addedTo.lookup(function->op));
    doubts[function] = std::move(ownDoubts);
    own = {own.index, arena.bytesWithoutReuse, arena.barriersAdded,
           arena.fencesAdded};
  }
  for (const Function *root : graph.getRoots()) {
    report::Arena &arena = report.kernels[functions.at(root->op).index];
    SmallVector<Operation *> reached = getReachedFunctions(*root);
    for (Operation *callee : llvm::drop_begin(reached)) {
      arena.barriersAdded += functions.lookup(callee).barriersAdded;
      arena.fencesAdded += functions.lookup(callee).fencesAdded;
    }
  }
}

//===- MappedLoops.cpp - Share a parallel loop among threads or blocks ----===//
//
// As in the stock mappings, the worker with id i runs iteration i, and workers
// with an id other than 0 along an axis that no loop of the nest maps run none.
// If there are more iterations than workers, they are dealt out in turn.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compiler.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <bitset>

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr int64_t kAxes = 3;
static constexpr int64_t kWarpsPerGroup = 4;

namespace {

/// Who runs the iterations along one dimension of a loop.
struct LoopMapping {
  enum class Worker { Everyone, Block, Warpgroup, Warp, Thread, Lane };

  Worker worker = Worker::Everyone;
  /// The axis, or in a linear mapping the significance, the least being 0.
  int64_t position = 0;
  bool isLinear = false;
};

using LoopMappings = SmallVector<LoopMapping, kAxes>;
using Worker = LoopMapping::Worker;

/// Along the axes of the block, and then along those of the grid.
using AxisSet = std::bitset<2 * kAxes>;

class LoopDistributor {
public:
  LoopDistributor(Emitter &emitter, LoopLikeOpInterface loop)
      : emitter(emitter), launch(emitter.launch), loop(loop) {}
  /// Only the workers with id 0 along `idleAxes` take part.
  void distribute(const LoopMappings &mappings, AxisSet idleAxes);

private:
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(emitter, value);
  }
  const Extents &getExtents(bool ofGrid) const {
    return ofGrid ? launch.grid : launch.block;
  }
  Value getId(bool ofGrid, int64_t axis);
  std::pair<Value, int64_t> getIdAndCount(const LoopMapping &mapping);
  void enterIf(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value enterShare(const LoopMapping &mapping, Value trips);

  Emitter &emitter;
  const Launch &launch;
  LoopLikeOpInterface loop;
};

} // namespace

static std::optional<LoopMapping> readLoopMapping(Attribute attribute) {
  if (auto dimension = dyn_cast<gpu::ParallelLoopDimMappingAttr>(attribute)) {
    auto processor = static_cast<int64_t>(dimension.getProcessor());
    if (dimension.getProcessor() == gpu::Processor::Sequential)
      return LoopMapping();
    if (!dimension.getMap().isIdentity())
      return std::nullopt;
    return LoopMapping{processor < kAxes ? Worker::Block : Worker::Thread,
                       processor % kAxes};
  }
  auto as = [](Worker worker) {
    return [worker](auto known) {
      return LoopMapping{worker, known.getRelativeIndex(),
                         known.isLinearMapping() || worker == Worker::Lane};
    };
  };
  return llvm::TypeSwitch<Attribute, std::optional<LoopMapping>>(attribute)
      .Case<gpu::GPUBlockMappingAttr>(as(Worker::Block))
      .Case<gpu::GPUWarpgroupMappingAttr>(as(Worker::Warpgroup))
      .Case<gpu::GPUWarpMappingAttr>(as(Worker::Warp))
      .Case<gpu::GPUThreadMappingAttr>(as(Worker::Thread))
      .Case<gpu::GPULaneMappingAttr>(as(Worker::Lane))
      .Default(std::nullopt);
}

/// One for each dimension, if `op` is a loop with a mapping that can run.
static std::optional<LoopMappings> readLoopMappings(Operation *op) {
  if (!isa<scf::ForallOp, scf::ParallelOp>(op) || op->getNumResults() != 0)
    return std::nullopt;
  auto attributes = op->getAttrOfType<ArrayAttr>("mapping");
  if (!attributes || attributes.size() != op->getRegion(0).getNumArguments())
    return std::nullopt;
  LoopMappings mappings;
  for (Attribute attribute : attributes) {
    std::optional<LoopMapping> mapping = readLoopMapping(attribute);
    if (!mapping)
      return std::nullopt;
    mappings.push_back(*mapping);
  }
  // A linear mapping numbers the iterations of all dimensions at once.
  if (llvm::any_of(mappings, [&](const LoopMapping &mapping) {
        const LoopMapping &first = mappings.front();
        return mapping.isLinear != first.isLinear ||
               (mapping.isLinear && mapping.worker != first.worker);
      }))
    return std::nullopt;
  return mappings;
}

static AxisSet getMappedAxes(Operation *op) {
  AxisSet axes;
  for (LoopMapping mapping : readLoopMappings(op).value_or(LoopMappings())) {
    if (mapping.worker == Worker::Everyone)
      continue;
    AxisSet own = mapping.isLinear ? 0b111 : 1 << mapping.position;
    axes |= own << (mapping.worker == Worker::Block ? kAxes : 0);
  }
  return axes;
}

/// The axes that no loop around or inside `loop` maps, of the block or the grid
/// that `loop` itself is mapped to.
static AxisSet findIdleAxes(Operation *loop) {
  AxisSet mapped, idle;
  loop->walk([&](Operation *inner) { mapped |= getMappedAxes(inner); });
  for (Operation *outer = loop; outer; outer = outer->getParentOp())
    mapped |= getMappedAxes(outer);
  for (AxisSet level : {AxisSet(0b111), AxisSet(0b111) << kAxes})
    if ((getMappedAxes(loop) & level).any())
      idle |= level & ~mapped;
  return idle;
}

Value LoopDistributor::getId(bool ofGrid, int64_t axis) {
  auto dimension = static_cast<gpu::Dimension>(axis);
  if (ofGrid)
    return gpu::BlockIdOp::create(emitter, dimension);
  return gpu::ThreadIdOp::create(emitter, dimension);
}

std::pair<Value, int64_t>
LoopDistributor::getIdAndCount(const LoopMapping &mapping) {
  if (mapping.worker == Worker::Everyone)
    return {getIndex(0), 1};
  if (mapping.worker == Worker::Lane)
    return {gpu::LaneIdOp::create(emitter, IntegerAttr()),
            std::min(launch.warpSize, launch.getNumThreads())};
  bool ofGrid = mapping.worker == Worker::Block;
  if (!mapping.isLinear && mapping.position != 0)
    return {getId(ofGrid, mapping.position),
            getExtents(ofGrid)[mapping.position]};

  Value id = getId(ofGrid, 0);
  int64_t count = getExtents(ofGrid)[0];
  if (mapping.isLinear) {
    id = emitter.fromWord(emitter.call(ofGrid ? Hook::BlockId : Hook::ThreadId),
                          emitter.getIndexType());
    count = ofGrid ? launch.getNumBlocks() : launch.getNumThreads();
  }
  int64_t threads = mapping.worker == Worker::Warp ? launch.warpSize
                    : mapping.worker == Worker::Warpgroup
                        ? kWarpsPerGroup * launch.warpSize
                        : 1;
  return {arith::DivUIOp::create(emitter, id, getIndex(threads)),
          llvm::divideCeil(count, threads)};
}

void LoopDistributor::enterIf(arith::CmpIPredicate predicate, Value lhs,
                              Value rhs) {
  Value holds = arith::CmpIOp::create(emitter, predicate, lhs, rhs);
  emitter.setInsertionPoint(
      scf::IfOp::create(emitter, holds, /*withElseRegion=*/false).thenYield());
}

/// Enters a loop over the worker's share of `trips`, and returns its variable.
Value LoopDistributor::enterShare(const LoopMapping &mapping, Value trips) {
  auto [id, count] = getIdAndCount(mapping);
  auto share = scf::ForOp::create(emitter, id, trips, getIndex(count));
  emitter.setInsertionPointToStart(share.getBody());
  if (mapping.worker == Worker::Block) {
    // A further iteration stands for another block, with memory of its own.
    OpBuilder::InsertionGuard guard(emitter);
    enterIf(arith::CmpIPredicate::ne, share.getInductionVar(), id);
    gpu::BarrierOp::create(emitter);
  }
  return share.getInductionVar();
}

void LoopDistributor::distribute(const LoopMappings &mappings,
                                 AxisSet idleAxes) {
  emitter.moveTo(loop);
  for (int64_t axis : llvm::seq(2 * kAxes))
    if (idleAxes[axis] && getExtents(axis >= kAxes)[axis % kAxes] > 1)
      enterIf(arith::CmpIPredicate::eq, getId(axis >= kAxes, axis % kAxes),
              getIndex(0));

  auto toValues = [&](std::optional<SmallVector<OpFoldResult>> bounds) {
    return getValueOrCreateConstantIndexOp(emitter, emitter.getLoc(), *bounds);
  };
  SmallVector<Value> starts = toValues(loop.getLoopLowerBounds());
  SmallVector<Value> ends = toValues(loop.getLoopUpperBounds());
  SmallVector<Value> steps = toValues(loop.getLoopSteps());
  SmallVector<Value> trips, numbers(mappings.size());
  for (auto [start, end, step] : llvm::zip(starts, ends, steps)) {
    Value span = arith::SubIOp::create(
        emitter, arith::MaxSIOp::create(emitter, start, end), start);
    trips.push_back(arith::CeilDivUIOp::create(emitter, span, step));
  }

  auto dimensions = llvm::to_vector(llvm::seq(mappings.size()));
  if (!mappings.empty() && mappings.front().isLinear) {
    Value total = getIndex(1);
    for (Value count : trips)
      total = arith::MulIOp::create(emitter, total, count);
    Value rest = enterShare(mappings.front(), total);
    llvm::sort(dimensions, [&](size_t a, size_t b) {
      return std::pair(mappings[a].position, a) <
             std::pair(mappings[b].position, b);
    });
    for (size_t i : dimensions) {
      numbers[i] = arith::RemUIOp::create(emitter, rest, trips[i]);
      rest = arith::DivUIOp::create(emitter, rest, trips[i]);
    }
  } else {
    for (size_t i : dimensions)
      numbers[i] = enterShare(mappings[i], trips[i]);
  }

  Block &body = loop->getRegion(0).front();
  for (size_t i : dimensions)
    body.getArgument(i).replaceAllUsesWith(arith::AddIOp::create(
        emitter, starts[i],
        arith::MulIOp::create(emitter, numbers[i], steps[i])));
  body.getTerminator()->erase();
  emitter.getInsertionBlock()->getOperations().splice(
      emitter.getInsertionPoint(), body.getOperations());
  loop->erase();
}

bool runner::isSupportedParallelLoop(Operation *op) {
  return !op->hasAttr("mapping") || readLoopMappings(op);
}

void runner::distributeLoops(Emitter &emitter, ModuleOp module) {
  SmallVector<std::tuple<Operation *, LoopMappings, AxisSet>> loops;
  module.walk([&](Operation *op) {
    if (std::optional<LoopMappings> mappings = readLoopMappings(op))
      loops.emplace_back(op, *mappings, findIdleAxes(op));
  });
  for (auto &[op, mappings, idleAxes] : loops)
    LoopDistributor(emitter, cast<LoopLikeOpInterface>(op))
        .distribute(mappings, idleAxes);
}

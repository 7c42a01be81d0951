//===- Threads.cpp - Ids, barriers and exchanges between threads ----------===//

#include "Compiler/Compiler.h"

#include "smem/Dialect/SmemDialect.h"

#include "smem/Dialect/Compatibility.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

namespace {

/// Ids and counts are of type `index`.
class ThreadRewriter {
public:
  explicit ThreadRewriter(Emitter &emitter)
      : emitter(emitter), launch(emitter.launch) {}
  void rewrite(Operation *op);

private:
  using Combiner = function_ref<Value(Value, Value)>;

  /// The threads `first + i * stride`, for i below `count`.
  struct Team {
    Value first;
    Value count;
    int64_t stride = 1;
  };

  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(emitter, value);
  }
  template <typename Op>
  Value apply(Value lhs, Value rhs) {
    return emitter.createOrFold<Op>(lhs, rhs);
  }
  template <typename Op>
  Value apply(Value lhs, int64_t rhs) {
    return apply<Op>(lhs, getIndex(rhs));
  }
  Value toIndex(Value integer) {
    return arith::IndexCastOp::create(emitter, emitter.getIndexType(), integer);
  }
  Value isBelow(Value lhs, Value rhs) {
    return arith::CmpIOp::create(emitter, arith::CmpIPredicate::ult, lhs, rhs);
  }
  Value getLinearId(Hook hook = Hook::ThreadId) {
    return emitter.fromWord(emitter.call(hook), emitter.getIndexType());
  }
  Value getLane() {
    return apply<arith::RemUIOp>(getLinearId(), launch.warpSize);
  }

  Value getId(Hook hook, const Extents &extents, gpu::Dimension dimension);
  Value getQuery(Operation *op);
  Team getWarp(int64_t size);
  Value mapLanes(Value value, function_ref<Value(Value)> map);
  void exchange(const Team &team, Value value);
  Value peek(Value thread, Type type);
  Value fold(const Team &team, Type type, Combiner combine);
  Value combine(gpu::AllReduceOperation kind, Value lhs, Value rhs);
  Value combine(Region &body, Value lhs, Value rhs);
  Value getSourceLane(gpu::ShuffleOp op, Value lane);

  void rewrite(gpu::ShuffleOp op);
  void rewrite(gpu::AllReduceOp op);
  void rewrite(gpu::SubgroupReduceOp op);
  void rewrite(ConcurrentOp op);
  void rewriteNamedBarrier(Operation *op, Hook hook, Value id, Value count);

  Emitter &emitter;
  const Launch &launch;
};

} // namespace

Value ThreadRewriter::getId(Hook hook, const Extents &extents,
                            gpu::Dimension dimension) {
  auto axis = static_cast<unsigned>(dimension);
  int64_t stride = computeProduct(ArrayRef(extents).take_front(axis));
  Value rest = apply<arith::DivUIOp>(getLinearId(hook), stride);
  return apply<arith::RemUIOp>(rest, extents[axis]);
}

/// The value of an op that asks for an id or a size; null for any other op.
Value ThreadRewriter::getQuery(Operation *op) {
  auto getThread = [&](auto id) {
    return getId(Hook::ThreadId, launch.block, id.getDimension());
  };
  auto getBlock = [&](auto id) {
    return getId(Hook::BlockId, launch.grid, id.getDimension());
  };
  auto getExtent = [&](auto id, const Extents &extents) {
    return getIndex(extents[static_cast<unsigned>(id.getDimension())]);
  };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<gpu::ThreadIdOp>(getThread)
      .Case<gpu::BlockIdOp>(getBlock)
      .Case([&](gpu::BlockDimOp id) { return getExtent(id, launch.block); })
      .Case([&](gpu::GridDimOp id) { return getExtent(id, launch.grid); })
      .Case([&](gpu::GlobalIdOp id) {
        Value size = getExtent(id, launch.block);
        Value first = apply<arith::MulIOp>(getBlock(id), size);
        return apply<arith::AddIOp>(first, getThread(id));
      })
      .Case([&](gpu::ClusterDimBlocksOp id) {
        return getExtent(id, launch.cluster);
      })
      .Case([&](gpu::ClusterBlockIdOp id) {
        return apply<arith::RemUIOp>(getBlock(id),
                                     getExtent(id, launch.cluster));
      })
      .Case([&](gpu::ClusterIdOp id) {
        return apply<arith::DivUIOp>(getBlock(id),
                                     getExtent(id, launch.cluster));
      })
      .Case([&](gpu::ClusterDimOp id) {
        return apply<arith::DivUIOp>(getExtent(id, launch.grid),
                                     getExtent(id, launch.cluster));
      })
      .Case([&](gpu::LaneIdOp) { return getLane(); })
      .Case([&](gpu::SubgroupIdOp) {
        return apply<arith::DivUIOp>(getLinearId(), launch.warpSize);
      })
      .Case([&](gpu::SubgroupSizeOp) { return getIndex(launch.warpSize); })
      .Case([&](gpu::NumSubgroupsOp) {
        return getIndex(
            llvm::divideCeil(launch.getNumThreads(), launch.warpSize));
      })
      .Default(Value());
}

/// The last warp of a block may be short.
ThreadRewriter::Team ThreadRewriter::getWarp(int64_t size) {
  Value first = apply<arith::AndIOp>(getLinearId(), -size);
  Value rest = apply<arith::SubIOp>(getIndex(launch.getNumThreads()), first);
  return {first, apply<arith::MinUIOp>(rest, size)};
}

Value ThreadRewriter::mapLanes(Value value, function_ref<Value(Value)> map) {
  if (!isa<VectorType>(value.getType()))
    return map(value);
  SmallVector<Value> lanes = llvm::map_to_vector(
      ValueRange(vector::ToElementsOp::create(emitter, value).getResults()),
      map);
  return vector::FromElementsOp::create(emitter, value.getType(), lanes);
}

void ThreadRewriter::exchange(const Team &team, Value value) {
  emitter.call(Hook::Exchange, {team.first, team.count, value});
}

Value ThreadRewriter::peek(Value thread, Type type) {
  return emitter.fromWord(emitter.call(Hook::Peek, thread), type);
}

/// Combines what `team` gave to the last exchange, in the order of the ids.
Value ThreadRewriter::fold(const Team &team, Type type, Combiner combine) {
  Value end = apply<arith::AddIOp>(
      team.first, apply<arith::MulIOp>(team.count, team.stride));
  auto loop = scf::ForOp::create(
      emitter, apply<arith::AddIOp>(team.first, team.stride), end,
      getIndex(team.stride), ValueRange(peek(team.first, type)));
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(emitter, combine(loop.getRegionIterArg(0),
                                        peek(loop.getInductionVar(), type)));
  return loop.getResult(0);
}

Value ThreadRewriter::combine(gpu::AllReduceOperation kind, Value lhs,
                              Value rhs) {
  return vector::makeArithReduction(emitter, emitter.getLoc(),
                                    gpu::convertReductionKind(kind), lhs, rhs);
}

Value ThreadRewriter::combine(Region &body, Value lhs, Value rhs) {
  auto copy = scf::ExecuteRegionOp::create(emitter, lhs.getType());
  IRMapping mapping;
  mapping.map(body.getArguments(), ValueRange{lhs, rhs});
  body.cloneInto(&copy.getRegion(), mapping);
  for (auto yield : llvm::to_vector(copy.getRegion().getOps<gpu::YieldOp>())) {
    OpBuilder builder(yield);
    scf::YieldOp::create(builder, yield.getLoc(), yield.getOperands());
    yield.erase();
  }
  return copy.getResult(0);
}

Value ThreadRewriter::getSourceLane(gpu::ShuffleOp op, Value lane) {
  Value offset = toIndex(op.getOffset());
  switch (op.getMode()) {
  case gpu::ShuffleMode::XOR:
    return apply<arith::XOrIOp>(lane, offset);
  case gpu::ShuffleMode::UP:
    return apply<arith::SubIOp>(lane, offset);
  case gpu::ShuffleMode::DOWN:
    return apply<arith::AddIOp>(lane, offset);
  case gpu::ShuffleMode::IDX:
    break;
  }
  return offset;
}

/// A lane from the width on takes no part: it exchanges with itself.
void ThreadRewriter::rewrite(gpu::ShuffleOp op) {
  auto select = [&](Value condition, Value yes, Value no) -> Value {
    return arith::SelectOp::create(emitter, condition, yes, no);
  };
  // As in the stock lowering for AMD, each half of a wide warp takes part.
  bool isInHalves = op.getMode() == gpu::ShuffleMode::XOR &&
                    getConstantIntValue(op.getWidth()) == kWarpThreads;
  Team warp = getWarp(isInHalves ? kWarpThreads : launch.warpSize);
  Value self = getLinearId();
  Value lane = apply<arith::SubIOp>(self, warp.first);
  Value width = apply<arith::MinUIOp>(toIndex(op.getWidth()), warp.count);
  Value takesPart = isBelow(lane, width);
  Value source = getSourceLane(op, lane);
  Value isValid = apply<arith::AndIOp>(takesPart, isBelow(source, width));
  Team team{select(takesPart, warp.first, self),
            select(takesPart, width, getIndex(1))};
  Value from = select(isValid, apply<arith::AddIOp>(warp.first, source), self);
  Value result = mapLanes(op.getValue(), [&](Value scalar) {
    exchange(team, scalar);
    return peek(from, scalar.getType());
  });
  replace(op, {result, isValid});
}

/// Thread 0 combines all values and hands out the result.
void ThreadRewriter::rewrite(gpu::AllReduceOp op) {
  Team block{getIndex(0), getIndex(launch.getNumThreads())};
  exchange(block, op.getValue());
  Value count = arith::SelectOp::create(
      emitter, isBelow(getLinearId(), getIndex(1)), block.count, getIndex(1));
  exchange(block,
           fold({block.first, count}, op.getType(), [&](Value lhs, Value rhs) {
             return op.getOp() ? combine(*op.getOp(), lhs, rhs)
                               : combine(op.getBody(), lhs, rhs);
           }));
  replace(op, peek(block.first, op.getType()));
}

void ThreadRewriter::rewrite(gpu::SubgroupReduceOp op) {
  Team warp = getWarp(launch.warpSize);
  Team cluster = warp;
  if (std::optional<uint32_t> size = op.getClusterSize()) {
    // Both are powers of two, so these bits of a lane count within its cluster.
    int64_t stride = std::min<int64_t>(op.getClusterStride(), launch.warpSize);
    Value lane = apply<arith::AndIOp>(getLane(), ~((*size - 1) * stride));
    Value rest = apply<arith::SubIOp>(warp.count, lane);
    Value count = apply<arith::CeilDivUIOp>(rest, stride);
    cluster = {apply<arith::AddIOp>(warp.first, lane),
               apply<arith::MinUIOp>(count, *size), stride};
  }
  replace(op, mapLanes(op.getValue(), [&](Value scalar) {
            exchange(warp, scalar);
            return fold(cluster, scalar.getType(), [&](Value lhs, Value rhs) {
              return combine(op.getOp(), lhs, rhs);
            });
          }));
}

void ThreadRewriter::rewrite(ConcurrentOp op) {
  int64_t first = 0;
  for (auto [count, region] : llvm::zip(op.getThreads(), op.getGroups())) {
    emitter.moveTo(op);
    Value index = apply<arith::SubIOp>(getLinearId(), first);
    auto branch = scf::IfOp::create(emitter, isBelow(index, getIndex(count)));
    Block &body = region.front();
    for (Value argument : body.getArguments())
      argument.replaceAllUsesWith(index);

    Operation *yield = branch.thenYield();
    emitter.setInsertionPoint(yield);
    emitter.call(Hook::SetGroup, {getIndex(first), getIndex(count)});
    inlineBody(yield, body);
    emitter.call(Hook::SetGroup,
                 {getIndex(0), getIndex(launch.getNumThreads())});
    first += count;
  }
  emitter.moveTo(op);
  if (first > launch.getNumThreads())
    emitter.check(getIndex(1), "divergent barrier: the regions need more "
                               "threads than the block has");
  op.erase();
}

void ThreadRewriter::rewriteNamedBarrier(Operation *op, Hook hook, Value id,
                                         Value count) {
  int64_t all = llvm::alignTo(launch.getNumThreads(), kWarpThreads);
  emitter.call(hook, {id ? id : getIndex(0), count ? count : getIndex(all)});
  op->erase();
}

void ThreadRewriter::rewrite(Operation *op) {
  emitter.moveTo(op);
  if (Value value = getQuery(op))
    return replace(op, value);
  if (isa<gpu::BarrierOp, amdgpu::LDSBarrierOp, ROCDL::BarrierOp,
          ROCDL::SBarrierOp>(op) ||
      isBarrier0(op)) {
    emitter.call(Hook::Barrier);
    return op->erase();
  }
  llvm::TypeSwitch<Operation *>(op)
      .Case<gpu::ShuffleOp, gpu::AllReduceOp, gpu::SubgroupReduceOp,
            ConcurrentOp>([&](auto known) { this->rewrite(known); })
      .Case([&](NVVM::BarrierOp barrier) {
        rewriteNamedBarrier(op, Hook::NamedBarrier, barrier.getBarrierId(),
                            barrier.getNumberOfThreads());
      })
      .Case([&](NVVM::BarrierArriveOp barrier) {
        rewriteNamedBarrier(op, Hook::NamedArrive, barrier.getBarrierId(),
                            barrier.getNumberOfThreads());
      })
      .Case([&](NVVM::ClusterWaitOp) {
        emitter.call(Hook::ClusterBarrier);
        op->erase();
      })
      .Case([&](NVVM::MapaOp map) {
        Value address =
            emitter.call(Hook::MapToBlock, {map.getA(), map.getB()});
        replace(op, emitter.fromWord(address, map.getType()));
      })
      // Proxies are not told apart, and every write is seen at once.
      .Case<NVVM::FenceProxyOp, NVVM::ClusterArriveOp, LLVM::FenceOp>(
          [&](Operation *) { op->erase(); });
}

void runner::rewriteThreads(Emitter &emitter, ModuleOp module) {
  ThreadRewriter rewriter(emitter);
  for (Operation *op : collectOps(module))
    rewriter.rewrite(op);
}

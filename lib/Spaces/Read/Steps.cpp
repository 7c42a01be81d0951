//===- Steps.cpp - The steps of each block --------------------------------===//

#include "Read/Reader.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

/// Views and allocations are not steps.
static bool isStep(const FlowGraph &graph, Operation *op) {
  if (!graph.hasSpan(op))
    return false;
  const Node &node = graph[graph.getSpan(op).first];
  auto onlyAliases = [](const BufferEffect &effect) {
    return effect.kind == BufferEffect::Kind::Alias ||
           effect.kind == BufferEffect::Kind::Allocate;
  };
  auto isScratch = [](const Site &site) { return !site.value; };
  return node.kind != Node::Kind::Op || !node.facts->async.empty() ||
         node.facts->sync != Sync::None ||
         !llvm::all_of(node.facts->effects, onlyAliases) ||
         llvm::any_of(node.facts->sites, isScratch);
}

namespace {

class StepReader {
public:
  StepReader(Reader &reader, const Machine &machine)
      : reader(reader), program(reader.program), graph(reader.analysis.graph),
        machine(machine),
        threads(estimateThreads(reader.model, program.function)) {
    for (auto [index, node] : llvm::enumerate(graph))
      if (node.kind == Node::Kind::Branch)
        ends[node.block] = index;
    // A callee may wait for other threads, which a new barrier would block.
    if (program.hasThreads)
      program.function->walk(
          [&](Operation *op) { allowsCopies &= !reader.model.isCall(op); });
  }

  /// Returns the time of the region's runs if all accesses were fast.
  Time read(Region &region, std::optional<unsigned> parent) {
    double runs = parent ? estimateRuns(region) : 1;
    Time time = 0;
    for (Block &block : region)
      if (graph.hasStart(&block) && !block.empty())
        time += runs * read(block, parent, runs);
    return time;
  }

private:
  bool isInOrder(Block &block) const {
    Operation *op = block.getParentOp();
    return op == program.function ||
           (reader.model.runsInOrder(op) && isInOrder(*op->getBlock()));
  }

  Time read(Block &block, std::optional<unsigned> parent, double runs) {
    unsigned index = reader.indexOfBlock[&block] = program.blocks.size();
    BlockInfo info{&block, {}, parent, runs, runs};
    if (parent) {
      const BlockInfo &outer = program.blocks[program.steps[*parent].block];
      info.totalRuns *= outer.totalRuns;
      info.depth = outer.depth + 1;
    }
    info.allowsCopies =
        allowsCopies && isInOrder(block) &&
        !graph[graph.getStart(&block)].group &&
        !reader.analysis.divergent.contains(graph.getStart(&block)) &&
        block.mightHaveTerminator();
    program.blocks.push_back(std::move(info));

    Time elapsed = 0;
    for (Operation &op : block) {
      OpCost cost = estimateCost(reader.model, &op);
      if (isStep(graph, &op) || &op == &block.back()) {
        program.blocks[index].elapsed.push_back(elapsed);
        elapsed += addStep(&op, index, std::move(cost));
        continue;
      }
      Time time = machine.getTime({cost.flops * threads});
      ArrayRef<unsigned> steps = program.blocks[index].steps;
      reader.positionAfter[&op] = steps.size();
      if (!steps.empty())
        program.steps[steps.back()].trailing += time;
      elapsed += time;
    }
    return elapsed;
  }

  Time addStep(Operation *op, unsigned index, OpCost cost) {
    BlockInfo &block = program.blocks[index];
    unsigned end = ends.at(block.ir);
    auto [first, last] =
        graph.hasSpan(op) ? graph.getSpan(op) : std::pair(end, end);
    block.allowsCopies &= !reader.analysis.divergent.contains(first);
    unsigned step = reader.stepOfOp[op] = program.steps.size();
    Work work = getWork(reader.model, op, cost, threads);
    program.steps.push_back(
        {op, index, static_cast<unsigned>(block.steps.size()), first,
         op->getNextNode() ? last : std::max(last, end), work});
    block.steps.push_back(step);
    for (double &bytes : cost.bytes)
      bytes *= threads;
    reader.bytes.push_back(std::move(cost.bytes));

    Time time =
        machine.getTime({work.flops, 0, work.slowBytes + work.fastBytes});
    for (Region &region : op->getRegions())
      time += read(region, step);
    return time;
  }

  Reader &reader;
  Program &program;
  const FlowGraph &graph;
  const Machine &machine;
  double threads;
  /// The node of each block's terminator.
  DenseMap<Block *, unsigned> ends;
  bool allowsCopies = true;
};

} // namespace

void Reader::readSteps(const Machine &machine) {
  StepReader(*this, machine).read(program.function->getRegion(0), std::nullopt);
}

std::optional<unsigned> Reader::getPosition(unsigned step,
                                            unsigned block) const {
  for (std::optional<unsigned> at = step; at;
       at = program.blocks[program.steps[*at].block].parent)
    if (program.steps[*at].block == block)
      return program.steps[*at].position;
  return std::nullopt;
}

unsigned Reader::getFirstAvailable(Value value, unsigned block) const {
  constexpr size_t kMaxRepeatedOps = 32;
  unsigned position = 0;
  SmallVector<Value> needed = {value};
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!op || op->getBlock() != program.blocks[block].ir)
      continue;
    if (auto step = stepOfOp.find(op); step != stepOfOp.end())
      position = std::max(position, program.steps[step->second].position + 1);
    else if (op->getNumRegions() == 0 && isPure(op) &&
             !Overlaps::getArgument(needed[next]) &&
             needed.size() < kMaxRepeatedOps)
      llvm::append_range(needed, op->getOperands());
    else
      position = std::max(position, positionAfter.at(op));
  }
  return position;
}

std::optional<Program> spaces::readProgram(Model &moduleModel,
                                           Operation *functionOp,
                                           const Machine &machine,
                                           int64_t capacity) {
  Overlaps overlaps(moduleModel, functionOp);
  BothSpacesModel model(moduleModel, overlaps);
  auto module =
      ModuleAnalysis::build(model, functionOp, AnalysisScope::Function);
  if (!module)
    return std::nullopt;
  const FunctionAnalysis &analysis = module->get(functionOp);
  const Function &function = analysis.function;
  Interference interference(analysis);
  Program program{functionOp, function.hasThreads, capacity,
                  Moment{3} * function.graph.size()};
  Reader reader{model, overlaps, analysis, interference, program};
  reader.readSteps(machine);
  if (failed(reader.readBuffers()))
    return std::nullopt;
  reader.readSharedAccesses();
  reader.readLiveRanges();
  reader.readSyncCopies();
  return program;
}

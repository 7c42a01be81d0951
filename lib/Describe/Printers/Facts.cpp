//===- Facts.cpp - Print aliases, uniformity and liveness -----------------===//

#include "Labels.h"

#include "smem/Analysis/Interference.h"

#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace smem;

/// Visits the ops of a function in the order of the text, but not those of a
/// function within it.
static void walkBody(const FunctionAnalysis &analysis,
                     function_ref<void(Operation *)> visit) {
  analysis.function.op->getRegion(0).walk<WalkOrder::PreOrder>(
      [&](Operation *op) {
        visit(op);
        return analysis.model.isFunction(op) ? WalkResult::skip()
                                             : WalkResult::advance();
      });
}

static void printBuffer(const Labels &labels, unsigned index,
                        const Buffer &buffer) {
  InFlightDiagnostic remark = emitRemark(labels.getLoc(index)) << labels[index];
  if (!buffer.site)
    remark << " is a parameter, which may be any buffer of a caller";
  else if (buffer.callee)
    remark << " is a buffer, aligned to " << buffer.alignment;
  else
    remark << " is a buffer of " << buffer.site->size << " bytes, aligned to "
           << buffer.alignment;
  if (buffer.site && !buffer.isLocal)
    remark << "; it outlives this function, so the kernel places it";
}

void smem::printAliases(const PrintRequest &request) {
  for (const Function *function :
       request.module.getFunctions().getInTextOrder()) {
    const FunctionAnalysis &analysis = request.module.get(*function);
    const BufferUses &uses = analysis.uses;
    Labels labels(analysis, request.buffers);
    auto isSelected = [&](unsigned alias) { return labels.isSelected(alias); };
    for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll())) {
      if (isSelected(index) && !alias.isPhi())
        printBuffer(labels, index, uses.buffers[index]);
      else if (isSelected(index))
        emitRemark(labels.getLoc(index))
            << labels[index] << " is a phi that holds "
            << (alias.buffers.size() > 1 ? "one of " : "")
            << labels.join(alias.buffers);
    }
    walkBody(analysis, [&](Operation *op) {
      for (Value value : op->getResults())
        if (ArrayRef<unsigned> aliases = uses.aliases.lookup(value);
            !uses.aliases.getOwnAlias(value) &&
            llvm::any_of(aliases, isSelected))
          emitRemark(op->getLoc()) << "refers to " << labels.join(aliases);
    });
    for (auto [events, what] :
         {std::pair(&uses.escapes, " escapes"),
          std::pair(&uses.exposures, " reaches other blocks, or unknown code")})
      for (auto [alias, node] : *events)
        if (isSelected(alias))
          emitRemark(labels.getNodeLoc(node))
              << "the address of " << labels[alias] << what;
  }
}

/// The regions of `linalg.fill`, say, hold only arithmetic and do not count.
static bool isBranchOrLoop(const FlowGraph &graph, Operation *op) {
  return op->getNumSuccessors() > 1 ||
         (graph.hasSpan(op) &&
          graph[graph.getSpan(op).first].kind == Node::Kind::Branch);
}

/// Empty for an op that all threads run together, with uniform results.
static StringRef describeUniformity(const FunctionAnalysis &analysis,
                                    Operation *op) {
  const UniformityInfo &uniformity = analysis.uniformity;
  const FlowGraph &graph = analysis.graph;
  bool branches = isBranchOrLoop(graph, op);
  if (!uniformity.isUniform(op->getBlock()))
    return graph.hasSpan(op) || branches ? "in divergent code" : "";
  if (graph.hasSpan(op) &&
      uniformity.getWaitingThreads(graph).contains(graph.getSpan(op).first))
    return "some threads may still be waiting, so this counts as divergent "
           "code";
  if (analysis.model.isConcurrent(op))
    return "each region runs on a group of threads of its own";
  if (branches)
    return uniformity.isUniformBranch(op)
               ? "uniform: all threads take the same path"
               : "divergent: threads may take different paths";
  return llvm::all_of(op->getResults(),
                      [&](Value value) { return uniformity.isUniform(value); })
             ? ""
             : "the result may differ between threads";
}

/// Follows the operands of a divergent branch back to where threads first
/// differ.
static void noteOrigin(InFlightDiagnostic &remark,
                       const FunctionAnalysis &analysis, Operation *branch) {
  auto findDivergent = [&](ValueRange values) {
    auto found = llvm::find_if_not(values, [&](Value value) {
      return analysis.uniformity.isUniform(value);
    });
    return found == values.end() ? Value() : *found;
  };
  Value origin = findDivergent(analysis.model.getControlOperands(branch));
  if (!origin)
    return;
  Operation *op = nullptr;
  while ((op = origin.getDefiningOp()) && op->getNumRegions() == 0 &&
         findDivergent(op->getOperands()))
    origin = findDivergent(op->getOperands());
  remark.attachNote(origin.getLoc())
      << (op && op->getNumRegions() == 0 && !isa<CallOpInterface>(op) &&
                  !analysis.model.getReferences(op->getOperands()).empty()
              ? "because this memory may change while threads read it"
              : "because this value may differ between threads");
}

void smem::printUniformity(const PrintRequest &request) {
  for (const Function *function :
       request.module.getFunctions().getInTextOrder()) {
    const FunctionAnalysis &analysis = request.module.get(*function);
    InFlightDiagnostic start = emitRemark(function->op->getLoc());
    if (!function->hasThreads)
      start << "one thread runs this function";
    else if (!analysis.divergent.contains(0))
      start << "all threads start this function together";
    else if (function->hasUnknownCallers)
      start << "callers outside the module may run this function with some "
               "threads only";
    else
      start
          << "only some threads may run this function, or some may exit in it";
    start.report();
    walkBody(analysis, [&](Operation *op) {
      StringRef text = describeUniformity(analysis, op);
      if (text.empty())
        return;
      InFlightDiagnostic remark = emitRemark(op->getLoc(), text);
      if (analysis.uniformity.isUniform(op->getBlock()) &&
          isBranchOrLoop(analysis.graph, op) &&
          !analysis.uniformity.isUniformBranch(op))
        noteOrigin(remark, analysis, op);
    });
  }
}

/// An allocation or a view accesses nothing, so it gets no remark.
static bool onlyMakesReferences(const OpFacts &facts) {
  using Kind = BufferEffect::Kind;
  return (facts.global || !facts.effects.empty()) && facts.async.empty() &&
         llvm::all_of(facts.effects, [](const BufferEffect &effect) {
           return effect.kind == Kind::Allocate || effect.kind == Kind::Alias;
         });
}

void smem::printLiveness(const PrintRequest &request) {
  for (const Function *function :
       request.module.getFunctions().getInTextOrder()) {
    const FunctionAnalysis &analysis = request.module.get(*function);
    const BufferUses &uses = analysis.uses;
    if (uses.buffers.empty())
      continue;
    Labels labels(analysis, request.buffers);
    Interference interference(analysis, request.options.overwrites,
                              /*hasGroupBarriers=*/true,
                              request.options.target);
    DenseSet<std::pair<unsigned, unsigned>> inFlight;
    for (const InFlight &pending : uses.inFlight)
      inFlight.insert({pending.alias, pending.node});
    std::vector<SmallVector<std::string, 0>> live(analysis.graph.size());
    std::vector<SmallVector<unsigned, 0>> killed(analysis.graph.size());
    for (unsigned alias : llvm::seq(uses.aliases.getAll().size()))
      if (labels.isSelected(alias))
        for (auto [begin, end] : interference.liveness.getRanges(alias))
          for (unsigned node : llvm::seq(begin, end))
            live[node].push_back(
                labels[alias] +
                (inFlight.contains({alias, node}) ? " (in flight)" : ""));
    for (auto [alias, node] : interference.overwrites)
      if (labels.isSelected(alias))
        killed[node].push_back(alias);

    for (auto [index, node] : llvm::enumerate(analysis.graph)) {
      if (!killed[index].empty())
        emitRemark(labels.getNodeLoc(index))
            << "a complete overwrite of " << labels.join(killed[index])
            << " starts here";
      if (node.facts && !onlyMakesReferences(*node.facts))
        emitRemark(node.op->getLoc())
            << "live: [" << llvm::join(live[index], ", ") << "]";
    }
  }
}

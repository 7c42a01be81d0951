//===- ModuleAnalysis.cpp - What a module does to buffers -----------------===//

#include "smem/Analysis/ModuleAnalysis.h"

#include "Limits.h"
#include "Steps.h"
#include "smem/Analysis/Instances.h"
#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;

bool smem::isConservative(const Function &function) {
  Operation *op = function.op;
  while (op && !op->hasAttr(kConservativeAttr))
    op = op->getParentOp();
  return op != nullptr;
}

bool smem::isConservative(const Buffer &buffer) {
  return buffer.site && buffer.site->op->hasAttr(kConservativeAttr);
}

static bool outlivesCall(const Buffer &buffer) {
  return buffer.site->kind == Site::Kind::Global || buffer.isFromCallee ||
         buffer.escapes || buffer.isExposed || !buffer.results.empty() ||
         !buffer.pendingAtReturn.empty();
}

/// Refuses the buffers that one offset in an arena cannot serve.
static LogicalResult checkPlaceable(const Function &function,
                                    const BufferUses &uses) {
  for (const Buffer &buffer : uses.buffers) {
    if (buffer.overlapsOldAccess && !buffer.getExistingOffset())
      return emitTwoInstances(*buffer.site,
                              "it is made again while an asynchronous access "
                              "to it may be in flight");
    if (buffer.isReallocatedEscaped)
      return emitTwoInstances(*buffer.site,
                              "it is made again while its address has "
                              "escaped and it is not freed");
    if (!buffer.site || !function.isRoot ||
        (buffer.results.empty() &&
         !(function.isRecursive && outlivesCall(buffer))))
      continue;
    InFlightDiagnostic error = emitError(buffer.site->loc);
    error << "this buffer outlives a function that has no caller here, so no "
             "arena can hold it";
    error.attachNote(function.op->getLoc()) << "the function";
    return error;
  }
  return success();
}

static void chooseLocalBuffers(const Function &function, BufferUses &uses) {
  for (Buffer &buffer : uses.buffers) {
    buffer.isLocal = buffer.site && (function.isRoot || !outlivesCall(buffer));
    if (buffer.isLocal)
      uses.arenaAlignment = std::max(uses.arenaAlignment, buffer.alignment);
  }
}

/// Appends all that callers learn from `uses`.
static void appendSummary(const BufferUses &uses, std::vector<int64_t> &out) {
  llvm::append_values(out, uses.arenaAlignment, uses.firstBarrier != nullptr,
                      uses.waits.size());
  for (const Buffer &b : uses.buffers) {
    llvm::append_values(out, b.isLocal, b.isRead, b.isWritten, b.escapes,
                        b.leaks, b.isExposed, b.alignment, b.viewAlignment,
                        b.reallocations.size(), b.results.size());
    for (const PendingAccess &pending : b.pendingAtReturn)
      llvm::append_values(out, pending.writes, pending.asyncProxy, pending.age);
  }
}

ModuleAnalysis::ModuleAnalysis(Model &model, FunctionGraph functions,
                               AnalysisScope scope)
    : model(model), scope(scope), functions(std::move(functions)),
      uniformity(model, this->functions) {}

const Site *ModuleAnalysis::getGlobalSite(Operation *global) {
  std::unique_ptr<Site> &site = globals[global];
  SmallVector<Site, 1> sites;
  if (!site && succeeded(model.getSites(global, sites)))
    site = std::make_unique<Site>(sites.front());
  return site.get();
}

LogicalResult ModuleAnalysis::analyze(const Function &function) {
  if (model.isKernel(function.op) && !function.incomingCalls.empty())
    return emitError(function.incomingCalls.front()->getLoc(),
                     "a kernel cannot be planned as a callee as well");
  FailureOr<BufferUses> uses = collectBufferUses(*this, function);
  if (failed(uses))
    return failure();
  findParts(*this, function, *uses);
  if (failed(findPendingAccesses(*this, function, *uses)))
    return failure();
  followEscapes(function.graph, *uses);
  if ((scope != AnalysisScope::Function &&
       failed(checkPlaceable(function, *uses))) ||
      failed(raiseAlignments(*this, function, *uses)))
    return failure();
  chooseLocalBuffers(function, *uses);
  for (const Buffer &buffer : uses->buffers)
    numPassedDown += buffer.site && !buffer.isLocal;
  if (numPassedDown > kMaxPassedDown)
    return emitError(function.op->getLoc())
           << "this module has more than the limit of " << kMaxPassedDown
           << " pairs of a callee and a global or outliving buffer that it "
              "needs";
  for (const Access &access : uses->accesses) {
    hasProxyAccess |= access.asyncProxy;
    hasUnknownAccess |= access.kind == Access::Kind::Start &&
                        model.isUnknown(function.graph[access.node].op);
  }
  FunctionAnalysis &analysis = *analyses[&function];
  analysis.uses = std::move(*uses);
  if (canAddWaits && function.hasThreads && !isConservative(function))
    analysis.stagings = findStagings(analysis);
  return success();
}

LogicalResult ModuleAnalysis::analyze(ArrayRef<Function *> component) {
  for (const Function *function : component)
    analyses[function] = std::make_unique<FunctionAnalysis>(
        FunctionAnalysis{*this, model, *function, function->graph, uniformity,
                         DivergentRegions(function->graph, uniformity)});
  // Summaries only ever grow, so this ends.
  for (std::vector<int64_t> before;;) {
    std::vector<int64_t> after;
    for (const Function *function : component) {
      if (failed(analyze(*function)))
        return failure();
      if (function->isRecursive)
        appendSummary(get(*function).uses, after);
    }
    if (after == std::exchange(before, after))
      return success();
  }
}

/// Returns whether that has marked any more.
bool ModuleAnalysis::markPlannedParameters(const Function &caller) {
  const BufferUses &uses = get(caller).uses;
  auto isPlanned = [&](unsigned index) {
    return uses.buffers[index].site || uses.buffers[index].isPassedPlanned;
  };
  bool hasChanged = false;
  for (const Access &access : uses.accesses) {
    if (!access.calleeBuffer ||
        llvm::none_of(uses.getBuffers(access.alias), isPlanned))
      continue;
    Function *callee =
        functions.lookup(caller.graph[access.node].facts->call->callee);
    Buffer &theirs = analyses[callee]->uses.buffers[*access.calleeBuffer];
    hasChanged |= !theirs.site && !std::exchange(theirs.isPassedPlanned, true);
  }
  return hasChanged;
}

std::unique_ptr<ModuleAnalysis> ModuleAnalysis::build(Model &model,
                                                      Operation *top,
                                                      AnalysisScope scope,
                                                      bool addsWaits) {
  FailureOr<FunctionGraph> functions = FunctionGraph::build(model, top, scope);
  if (failed(functions))
    return nullptr;
  std::unique_ptr<ModuleAnalysis> result(
      new ModuleAnalysis(model, std::move(*functions), scope));
  result->canAddWaits = addsWaits && scope != AnalysisScope::Function;
  for (ArrayRef<Function *> component : result->functions.getComponents())
    if (failed(result->analyze(component)))
      return nullptr;
  auto mark = [&](Function *f) { return result->markPlannedParameters(*f); };
  for (ArrayRef<Function *> component :
       llvm::reverse(result->functions.getComponents()))
    while (llvm::count_if(component, mark) != 0 && component[0]->isRecursive)
      continue;
  return result;
}

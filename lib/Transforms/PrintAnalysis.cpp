//===- PrintAnalysis.cpp - The smem-print-analysis pass -------------------===//

#include "Allocate.h"
#include "smem/Describe/Printers.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Planner/Request.h"
#include "smem/Transforms/Passes.h"

namespace smem {
#define GEN_PASS_DEF_SMEMPRINTANALYSIS
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

namespace {

struct PrintAnalysisPass
    : smem::impl::SmemPrintAnalysisBase<PrintAnalysisPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerDialects(registry);
  }

  /// Plans `top` unless it has a plan, whose target also says what unknown ops
  /// may do.
  LogicalResult providePlan(Operation *top, Attribute planned,
                            const AllocationOptions &options) {
    AuthorsModel model(planned);
    std::unique_ptr<ModuleAnalysis> module = ModuleAnalysis::build(model, top);
    if (!module)
      return failure();
    if (llvm::all_of(module->getFunctions().getRoots(),
                     [](const Function *root) {
                       return root->op->hasAttr(kArenaSizeAttr);
                     })) {
      if (!target.empty())
        for (const Function *function :
             module->getFunctions().getCalleesFirst())
          function->op->setAttr(kTargetAttr,
                                StringAttr::get(&getContext(), target));
      return success();
    }
    FailureOr<Allocation> plan = placeSmallest(*module, options);
    if (succeeded(plan))
      annotatePlan(*module, *plan, target, options);
    return plan;
  }

  LogicalResult print(Model &model, Operation *top,
                      const AllocationOptions &options) {
    std::unique_ptr<ModuleAnalysis> module = ModuleAnalysis::build(model, top);
    if (!module)
      return failure();
    PrintRequest request{*module, options, buffers};
    if (failed(checkSelection(request, top->getLoc())))
      return failure();
    if (llvm::none_of(module->getFunctions().getRoots(),
                      std::mem_fn(&Function::usesSpace)))
      emitRemark(top->getLoc(),
                 "there is nothing to analyse: no function has a buffer in "
                 "this space that smem plans and has not yet lowered");
    if (of == "interference")
      return printInterference(request);
    if (of == "hazards")
      return printHazards(request, {hazards == "all"});
    (of == "aliases"      ? printAliases
     : of == "uniformity" ? printUniformity
                          : printLiveness)(request);
    return success();
  }

  LogicalResult run() {
    Operation *top = getOperation();
    if (!llvm::is_contained(
            {"aliases", "uniformity", "liveness", "interference", "hazards"},
            StringRef(of)))
      return emitError(top->getLoc())
             << "unknown analysis '" << of.getValue()
             << "'; use one of aliases, uniformity, liveness, interference, "
                "hazards";
    FailureOr<AllocationOptions> options = readOptions({target}, top->getLoc());
    Attribute planned = readSpace(space, top->getLoc());
    if (failed(options) || !planned ||
        failed(readHazards(hazards, top->getLoc())))
      return failure();
    options->overwrites = overwrites;

    if (const auto *foreign = ForeignPlanInterface::find(top)) {
      if (of == "hazards")
        return emitError(top->getLoc(),
                         "another compiler has placed this module's buffers, "
                         "and orders their accesses itself");
      return foreign->withModel(top, [&](Model &model, Operation *module) {
        return print(model, module, *options);
      });
    }
    if (of != "hazards") {
      // The allocator does not see the barriers of an earlier plan.
      AuthorsModel model(planned);
      return print(model, top, *options);
    }
    OwningOpRef<Operation *> copy = top->clone();
    Model model(planned);
    return success(succeeded(providePlan(*copy, planned, *options)) &&
                   succeeded(print(model, *copy, *options)));
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (failed(run()))
      signalPassFailure();
  }
};

} // namespace

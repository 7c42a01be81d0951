//===- Passes.cpp - Run passes on text, and read a plan -------------------===//

#include "Tools.h"

#include "smem/Analysis/RecordedPlan.h"
#include "smem/Describe/Description.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Report/Files.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

using namespace mlir;
using namespace smem;
using namespace smem::python;

static std::string runPasses(const std::string &text, const std::string &name,
                             const std::string &pipeline, bool generic,
                             bool locations) {
  return runJob([&](Job &job, const ShouldStop &) -> json::Value {
    PassManager manager(&job.context, ModuleOp::getOperationName());
    // The anchor that `mlir-opt` asks for would here mean a nested module.
    StringRef passes = StringRef(pipeline).trim();
    if (passes.starts_with("builtin.module(") && passes.consume_back(")"))
      passes = passes.split('(').second;
    std::string message;
    llvm::raw_string_ostream stream(message);
    if (failed(parsePassPipeline(passes, manager, stream))) {
      emitError(job.getUnknownLoc())
          << "bad pipeline: " << StringRef(message).trim();
      return nullptr;
    }
    OwningOpRef<ModuleOp> module = job.parse(text, name);
    if (!module || failed(manager.run(*module)))
      return nullptr;
    return toText(print(
        *module, OpPrintingFlags().printGenericOpForm(generic).enableDebugInfo(
                     locations)));
  });
}

static json::Value describe(const Site &site, Extent extent) {
  static constexpr std::array kKinds = {"allocation", "attribution", "global",
                                        "scratch", "frame"};
  return json::Object{{"kind", kKinds[static_cast<size_t>(site.kind)]},
                      {"op", toText(site.op->getName().getStringRef())},
                      {"places", python::describe(site.loc)},
                      {"offset", extent.begin},
                      {"size", extent.end - extent.begin}};
}

static FailureOr<json::Value> describe(const FunctionAnalysis &analysis) {
  FailureOr<std::vector<Extent>> extents = readExtents(analysis);
  if (failed(extents))
    return failure();
  json::Array buffers;
  for (auto [buffer, extent] : llvm::zip(analysis.uses.buffers, *extents))
    if (buffer.isLocal)
      buffers.push_back(describe(*buffer.site, extent));
  auto countAdded = [&](Sync kind) {
    return llvm::count_if(analysis.graph, [&](const Node &node) {
      return node.facts && node.facts->sync == kind &&
             node.op->hasAttr(kInsertedAttr);
    });
  };
  Operation *op = analysis.function.op;
  auto lowerBound = op->getAttrOfType<IntegerAttr>(kLowerBoundAttr);
  return json::Value(
      json::Object{{"name", toText(getFunctionName(op))},
                   {"is_root", analysis.function.isRoot},
                   {"size", getArenaSize(op)},
                   {"lower_bound", lowerBound ? lowerBound.getInt() : 0},
                   {"barriers_added", countAdded(Sync::Barrier)},
                   {"fences_added", countAdded(Sync::ProxyFence)},
                   {"buffers", std::move(buffers)}});
}

static json::Value describePlan(ModuleOp module) {
  json::Array functions;
  for (Attribute space : getPlannedSpaces(module)) {
    Model model(space);
    std::unique_ptr<ModuleAnalysis> analysis =
        ModuleAnalysis::build(model, module);
    if (!analysis)
      return nullptr;
    WalkResult walked = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      const Function *function = analysis->getFunctions().lookup(op);
      if (!function || getPlannedSpace(op) != space || isLowered(op, space))
        return WalkResult::advance();
      FailureOr<json::Value> described = describe(analysis->get(*function));
      if (succeeded(described))
        functions.push_back(std::move(*described));
      return WalkResult(LogicalResult(described));
    });
    if (walked.wasInterrupted())
      return nullptr;
  }
  return json::Object{{"text", toText(print(module))},
                      {"functions", std::move(functions)}};
}

static std::string plan(const std::string &text, const std::string &name,
                        const SmemAllocateOptions &options) {
  return runJob([&](Job &job, const ShouldStop &shouldStop) -> json::Value {
    PassManager manager(&job.context);
    manager.addPass(createSmemAllocate(options));
    manager.addPass(createSmemInsertBarriers());
    manager.addPass(createSmemVerify());
    OwningOpRef<ModuleOp> module = job.parse(text, name);
    if (!module || failed(manager.run(*module)) || shouldStop())
      return nullptr;
    return describePlan(*module);
  });
}

static std::pair<std::string, report::Report>
describeText(const std::string &text, const std::string &name,
             const SmemAllocateOptions &given) {
  SmemReportOptions options{"",
                            "",
                            given.target,
                            given.capacity,
                            given.space,
                            given.strategy,
                            given.objective,
                            given.effort,
                            given.registers};
  report::Report result;
  std::string reply = runJob([&](Job &job, const ShouldStop &) -> json::Value {
    OwningOpRef<ModuleOp> module = job.parse(text, name);
    if (!module)
      return nullptr;
    FailureOr<report::Report> described = describeModule(*module, options);
    if (failed(described))
      return nullptr;
    result = std::move(*described);
    report::addSourceText(result, {{name, text}});
    return true;
  });
  return {std::move(reply), std::move(result)};
}

void python::bindPasses(nb::module_ &module) {
  nb::class_<SmemAllocateOptions>(module, "AllocateOptions")
      .def(nb::init<>())
      .def_rw("target", &SmemAllocateOptions::target)
      .def_rw("capacity", &SmemAllocateOptions::capacity)
      .def_rw("space", &SmemAllocateOptions::space)
      .def_rw("strategy", &SmemAllocateOptions::strategy)
      .def_rw("objective", &SmemAllocateOptions::objective)
      .def_rw("effort", &SmemAllocateOptions::effort)
      .def_rw("registers", &SmemAllocateOptions::registers)
      .def_rw("multi_buffer", &SmemAllocateOptions::multiBuffer)
      .def_rw("max_stages", &SmemAllocateOptions::maxStages)
      .def_rw("min_blocks", &SmemAllocateOptions::minBlocks);
  module.def("run_passes", runPasses);
  module.def("plan", plan);
  module.def("describe_module", describeText);
}

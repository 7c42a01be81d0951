//===- Report.cpp - The smem-report pass ----------------------------------===//

#include "Allocate.h"
#include "smem/Analysis/AllocationAnalysis.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Models/Linkage.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Spaces.h"
#include "smem/Planner/Request.h"
#include "smem/Report/Files.h"
#include "smem/Transforms/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <mutex>

namespace smem {
#define GEN_PASS_DEF_SMEMREPORT
#include "smem/Transforms/Passes.h.inc"
} // namespace smem

using namespace mlir;
using namespace smem;

/// The spaces with a plan, or else `asked`. Fails if its buffers are gone.
static FailureOr<SmallVector<Attribute, 1>>
chooseSpaces(Operation *top, Attribute asked, bool isDefault) {
  llvm::SmallSetVector<Attribute, 1> spaces;
  Operation *lowered = nullptr;
  top->walk([&](Operation *op) {
    Attribute space = op->getNumRegions() != 0 ? getPlannedSpace(op) : nullptr;
    if (!space || (space != asked && !isDefault))
      return;
    if (!isLowered(op, space))
      spaces.insert(space);
    else if (!lowered)
      lowered = op;
  });
  if (lowered && spaces.empty())
    return emitError(lowered->getLoc(),
                     "this function's buffers are already lowered; run "
                     "smem-report before smem-lower or smem-pipeline");
  if (lowered)
    emitWarning(lowered->getLoc(), "the report leaves out the functions that "
                                   "are lowered, such as this one");
  if (spaces.empty())
    spaces.insert(asked);
  return spaces.takeVector();
}

/// If `top` has no plan, what smem-allocate would plan in its place. Null if
/// that is `top` itself.
static OwningOpRef<Operation *>
splitPoolsOfCopy(Operation *top, AllocationOptions options, Attribute space) {
  // A copy would lose the launches around it.
  if (!isWorkgroupSpace(space) || top->getParentOp() ||
      containsOp(top,
                 [](Operation *op) { return op->hasAttr(kArenaSizeAttr); }))
    return nullptr;
  OwningOpRef<Operation *> copy = top->clone();
  options.enforcesLimit = false;
  if (!splitPools(copy.get(), options, /*spills=*/false).value_or(false))
    return nullptr;
  return copy;
}

FailureOr<report::Report> smem::describeModule(Operation *top,
                                               const SmemReportOptions &given) {
  top->getContext()->loadDialect<gpu::GPUDialect, memref::MemRefDialect>();
  FailureOr<AllocationOptions> options =
      readOptions({given.target, given.capacity, given.strategy,
                   given.objective, given.effort, given.registers},
                  top->getLoc());
  SmemReportOptions defaults;
  if (failed(options))
    return failure();
  Attribute asked = readSpace(
      given.space.empty() ? defaults.space : given.space, top->getLoc());
  if (!asked)
    return failure();
  options->overwrites = given.overwrites;
  options->addsWaits = true;
  auto warnIfUnused = [&] {
    if (given.strategy != defaults.strategy ||
        given.objective != defaults.objective)
      emitWarning(top->getLoc(), "the report is of the plan that this IR "
                                 "carries, whatever the strategy or objective");
  };
  if (const auto *foreign = ForeignPlanInterface::find(top)) {
    warnIfUnused();
    return foreign->describePlan(top, options->target, options->capacity,
                                 options->registersPerThread);
  }

  auto spaces = chooseSpaces(top, asked, given.space.empty());
  if (failed(spaces))
    return failure();
  report::Report report;
  for (Attribute space : *spaces) {
    OwningOpRef<Operation *> copy = splitPoolsOfCopy(top, *options, space);
    AllocationAnalysis analysis(copy ? copy.get() : top, *options, space);
    if (!analysis.isValid())
      return failure();
    if (analysis.isRecorded())
      warnIfUnused();
    analysis.describe(report);
  }
  return report;
}

/// Whether a pass on `op` may also run on another op of the same module.
static bool hasTwin(Operation *op) {
  for (; op->getBlock(); op = op->getParentOp())
    for (Operation &other : *op->getBlock())
      if (&other != op && other.getName() == op->getName())
        return true;
  return false;
}

static std::vector<std::string> &getReservedFiles() {
  static std::vector<std::string> paths;
  return paths;
}

void smem::reserveFile(std::string path) {
  getReservedFiles().push_back(std::move(path));
}

static bool isSourceOf(Operation *top, StringRef path) {
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  DenseSet<StringAttr> files;
  for (const std::string &reserved : getReservedFiles())
    files.insert(StringAttr::get(top->getContext(), reserved));
  top->walk([&](Operation *op) {
    op->getLoc()->walk([&](Location part) {
      if (auto place = dyn_cast<FileLineColRange>(part))
        files.insert(place.getFilename());
      return WalkResult::advance();
    });
  });
  return llvm::any_of(files, [&](StringAttr file) {
    return llvm::sys::fs::equivalent(file.strref(), path);
  });
}

namespace {

struct ReportPass : smem::impl::SmemReportBase<ReportPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerDialects(registry);
  }

  InFlightDiagnostic emitOptionError() {
    return emitError(getOperation()->getLoc());
  }

  LogicalResult checkOutput() {
    if (output.empty() || output == "-")
      return success();
    if (hasTwin(getOperation()))
      return emitOptionError()
             << "the reports of several modules would replace each other in '"
             << output.getValue() << "'; run smem-report on the outer module";
    if (isSourceOf(getOperation(), output) ||
        llvm::is_contained({".mlir", ".mlirbc"},
                           llvm::sys::path::extension(output)))
      return emitOptionError()
             << "the report may not go to '" << output.getValue()
             << "', which is for source code";
    return success();
  }

  LogicalResult write(const std::string &text) {
    // Nested runs share the streams.
    static std::mutex mutex;
    std::scoped_lock lock(mutex);
    if (output.empty())
      llvm::errs() << text;
    else if (std::error_code error = report::writeFile(output, text))
      return emitOptionError() << "cannot write '" << output.getValue()
                               << "': " << error.message();
    return success();
  }

  LogicalResult run() {
    std::optional<report::Format> form =
        format.empty()
            ? report::guessFormat(output).value_or(report::Format::Text)
            : report::parseFormat(format);
    if (!form)
      return emitOptionError() << "unknown format '" << format.getValue()
                               << "'; use one of text, json, html";
    if (failed(checkOutput()))
      return failure();
    FailureOr<report::Report> report = describeModule(
        getOperation(), {format, output, target, capacity,
                         space.hasValue() ? space.getValue() : "", strategy,
                         objective, effort, registers, overwrites});
    if (failed(report))
      return failure();
    report::addSourceText(*report);
    return write(report::render(*report, *form));
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (failed(run()))
      signalPassFailure();
  }
};

} // namespace

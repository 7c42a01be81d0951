//===- Job.cpp - Work that runs without the GIL ---------------------------===//

#include "Job.h"

#include "smem/Analysis/Allocation.h"
#include "smem/Conversion/Printing.h"
#include "smem/Triton/Passes.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include <future>

using namespace mlir;
using namespace smem;
using namespace smem::python;

void python::runInterruptibly(function_ref<void(const ShouldStop &)> work) {
  static constexpr std::chrono::milliseconds kPoll(20);
  std::atomic<bool> isStopped = false;
  std::future<void> done =
      std::async(std::launch::async, work, [&] { return isStopped.load(); });
  for (bool isDone = false; !isDone;) {
    {
      nb::gil_scoped_release released;
      isDone = done.wait_for(kPoll) == std::future_status::ready;
    }
    if (!isStopped && PyErr_CheckSignals() != 0)
      isStopped = true;
  }
  if (isStopped)
    throw nb::python_error();
  done.get();
}

DialectRegistry python::getStandIns() {
  DialectRegistry registry;
  triton::registerStandIns(registry);
  triton::registerUpstreamStandIns(registry);
  return registry;
}

json::Value python::toText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

json::Value python::describe(Location loc) {
  json::Array places;
  loc->walk([&](Location part) {
    if (auto place = dyn_cast<FileLineColRange>(part))
      places.push_back(json::Object{{"file", toText(place.getFilename())},
                                    {"line", place.getStartLine()},
                                    {"column", place.getStartColumn()}});
    return WalkResult::advance();
  });
  return places;
}

static json::Value describe(Diagnostic &diagnostic) {
  static constexpr std::array kSeverities = {"note", "warning", "error",
                                             "remark"};
  json::Array notes;
  for (Diagnostic &note : diagnostic.getNotes())
    notes.push_back(describe(note));
  json::Object result{
      {"severity", kSeverities[static_cast<size_t>(diagnostic.getSeverity())]},
      {"places", python::describe(diagnostic.getLocation())},
      {"message", toText(diagnostic.str())},
      {"notes", std::move(notes)}};
  if (std::optional<DoesNotFit> excess = DoesNotFit::read(diagnostic)) {
    json::Array peak;
    for (auto [loc, size] : excess->peak)
      peak.push_back(
          json::Object{{"places", python::describe(loc)}, {"size", size}});
    result["does_not_fit"] = json::Object{{"needed", excess->needed},
                                          {"limit", excess->limit},
                                          {"lower_bound", excess->lowerBound},
                                          {"peak", std::move(peak)}};
  }
  return result;
}

Job::Job(const DialectRegistry &dialects, ShouldStop shouldStop)
    : context(dialects, MLIRContext::Threading::DISABLED) {
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    diagnostics.push_back(::describe(diagnostic));
  });
  if (!shouldStop)
    return;
  context.getLoadedDialect<BuiltinDialect>()->addInterface<Interruption>(
      shouldStop);
  // Each run of a pass is an action.
  context.registerActionHandler(
      [shouldStop = std::move(shouldStop)](function_ref<void()> act,
                                           const tracing::Action &) {
        if (!shouldStop())
          act();
      });
}

OwningOpRef<ModuleOp> Job::parse(StringRef text, StringRef name) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, name),
                             llvm::SMLoc());
  return parseSourceFile<ModuleOp>(sources, &context);
}

std::string Job::finish(json::Value result) {
  return llvm::formatv("{0}",
                       json::Value(json::Object{
                           {"result", std::move(result)},
                           {"diagnostics", std::exchange(diagnostics, {})}}));
}

std::string python::print(ModuleOp module, OpPrintingFlags flags) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, flags);
  return makeBarriersParsable(text);
}

//===- Triton.cpp - Re-plan the text of a Triton module -------------------===//

#include "Core.h"

#include "smem/Report/Files.h"
#include "smem/Triton/Replan.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

using namespace mlir;
using namespace smem;
using namespace smem::python;
using namespace smem::triton;

static json::Object describe(const BufferAccount &buffer) {
  Operation *function = buffer.op;
  while (function->getParentOp()->getParentOp())
    function = function->getParentOp();
  auto name = function->getAttrOfType<StringAttr>("sym_name");
  return json::Object{{"name", toText(buffer.name)},
                      {"purpose", toText(buffer.purpose)},
                      {"op", toText(buffer.op->getName().getStringRef())},
                      {"function", toText(name ? name.strref() : "")},
                      {"places", python::describe(buffer.op->getLoc())},
                      {"size", buffer.size},
                      {"alignment", buffer.alignment},
                      {"triton_offset", buffer.offsetBefore},
                      {"triton_size", buffer.sizeBefore},
                      {"offset", buffer.offset},
                      {"is_live_at_peak", buffer.isLiveAtPeak}};
}

static json::Value describe(const std::optional<TensorOutcome> &outcome) {
  if (!outcome)
    return nullptr;
  json::Array buffers;
  for (const BufferAccount &buffer : outcome->buffers) {
    json::Object described = describe(buffer);
    described["lanes"] = std::string(report::getName(buffer.half));
    described["triton_lanes"] = std::string(report::getName(buffer.halfBefore));
    buffers.push_back(std::move(described));
  }
  return json::Object{{"columns", outcome->columns},
                      {"triton_columns", outcome->columnsBefore},
                      {"least_columns", outcome->leastColumns},
                      {"limit", outcome->limit},
                      {"waits_added", outcome->waitsAdded},
                      {"buffers", std::move(buffers)}};
}

static json::Value describe(const Outcome &outcome, json::Value text) {
  json::Array buffers;
  for (const BufferAccount &buffer : outcome.buffers)
    buffers.push_back(describe(buffer));
  json::Array reasons;
  for (const Reason &reason : outcome.reasons)
    reasons.push_back(json::Object{{"severity", "remark"},
                                   {"places", python::describe(reason.loc)},
                                   {"message", toText(reason.message)},
                                   {"notes", json::Array()}});
  return json::Object{{"text", std::move(text)},
                      {"triton_bytes", outcome.bytesBefore},
                      {"bytes", outcome.bytes},
                      {"least_bytes", outcome.leastBytes},
                      {"limit", outcome.limit},
                      {"barriers_added", outcome.barriersAdded},
                      {"fences_added", outcome.fencesAdded},
                      {"buffers", std::move(buffers)},
                      {"reasons", std::move(reasons)},
                      {"tensor_memory", describe(outcome.tensorMemory)}};
}

/// Verifying again would only take time: every op here is unknown to MLIR.
static OpPrintingFlags getFlags() {
  return OpPrintingFlags().printGenericOpForm().assumeVerified();
}

namespace {

/// Triton's MLIR may be newer than ours, so no upstream dialect is loaded: ours
/// would refuse some attributes and drop others. The steps take milliseconds,
/// and so are not interruptible.
class TritonModule {
public:
  TritonModule(const std::string &text, const std::string &name)
      : job(getStandIns(), nullptr), module(job.parse(text, name)) {}

  /// The text of a `SizeProbe`, if one is needed.
  std::optional<std::string> makeProbe() {
    if (!module || !probe.emplace(*module).getProbe())
      return std::nullopt;
    return print(probe->getProbe(), getFlags());
  }

  void recordSizes(const std::string &text) {
    if (OwningOpRef<ModuleOp> allocated = job.parse(text, "probe"))
      probe.value().record(*allocated);
  }

  /// The result has the module's text only if that has changed.
  std::string replan(const AllocationRequest &request,
                     const std::string &barrier, bool keepsTritonOrdering) {
    FailureOr<ReplanOptions> options =
        readReplanOptions(request, barrier, job.getUnknownLoc());
    if (!module || failed(options))
      return job.finish(nullptr);
    options->keepsTritonOrdering = keepsTritonOrdering;
    FailureOr<Outcome> outcome = triton::replan(*module, *options);
    if (failed(outcome))
      return job.finish(nullptr);
    return job.finish(describe(
        *outcome, outcome->isChanged()
                      ? toText(print(*module, getFlags().enableDebugInfo()))
                      : nullptr));
  }

  /// Of the module as it now is; nothing if it cannot be analysed.
  std::optional<report::Report> getReport(std::optional<int64_t> capacity) {
    std::optional<report::Report> described;
    if (module)
      described = describePlan(*module, {nullptr, capacity});
    job.finish(nullptr);
    if (described)
      report::addSourceText(*described);
    return described;
  }

private:
  Job job;
  OwningOpRef<ModuleOp> module;
  std::optional<SizeProbe> probe;
};

} // namespace

/// Nothing if that takes a limit, and none is known.
static std::optional<bool> mayGainOn(const std::string &target,
                                     std::optional<int64_t> capacity,
                                     bool forOccupancy, int64_t bytes,
                                     int64_t columns, int64_t threads) {
  AllocationOptions options{lookupTarget(target), capacity};
  options.objective = forOccupancy ? Objective::Occupancy : Objective::Bytes;
  if (forOccupancy && !options.getLimit())
    return std::nullopt;
  return mayGain(options, {bytes, columns}, threads);
}

void python::bindTriton(nb::module_ &module) {
  using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<AllocationRequest>(module, "Request")
      .def(nb::init<>())
      .def_rw("capacity", &AllocationRequest::capacity)
      .def_rw("objective", &AllocationRequest::objective);
  nb::class_<TritonModule>(module, "TritonModule")
      .def(nb::init<const std::string &, const std::string &>(), WithoutGil())
      .def("make_probe", &TritonModule::makeProbe, WithoutGil())
      .def("record_sizes", &TritonModule::recordSizes, WithoutGil())
      .def("get_report", &TritonModule::getReport, nb::arg("capacity").none(),
           WithoutGil())
      .def("replan", &TritonModule::replan, WithoutGil());
  module.def("get_limit", [](const std::string &name) {
    return AllocationOptions{lookupTarget(name)}.getLimit();
  });
  module.def("get_column_limit",
             [](const std::string &name) { return getColumnLimit(name); });
  module.def("may_gain", mayGainOn, nb::arg("target"),
             nb::arg("capacity").none(), nb::arg("for_occupancy"),
             nb::arg("size"), nb::arg("columns"), nb::arg("threads"));
}

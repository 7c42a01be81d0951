//===- Fitting.cpp - Change the text of a Triton module -------------------===//

#include "Core.h"

#include "smem/Triton/Fitting.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace smem;
using namespace smem::python;
using namespace smem::triton;

namespace {

/// A module that never changes. Each lever returns another, or nothing if it
/// does not apply. They share a context, and so are for one thread.
class TritonProgram {
public:
  explicit TritonProgram(const std::string &text)
      : TritonProgram(std::make_shared<Job>(getStandIns(), nullptr), text) {}

  TritonProgram parse(const std::string &text) const { return {job, text}; }
  std::string getText() const {
    return print(*module, OpPrintingFlags()
                              .printGenericOpForm()
                              .assumeVerified()
                              .enableDebugInfo());
  }
  ModuleOp get() const { return *module; }

  TritonProgram limitStages(int64_t stages) const {
    TritonProgram result = clone();
    limitLoopStages(result.get(), stages);
    return result;
  }

  std::optional<TritonProgram> halveStores() const {
    TritonProgram result = clone();
    if (!halveDescriptorStores(result.get()))
      return std::nullopt;
    return result;
  }

  std::optional<TritonProgram> forbidSlots() const {
    TritonProgram result = clone();
    if (!forbidAccumulatorSlots(result.get()))
      return std::nullopt;
    return result;
  }

  std::string getLeftOperands() const {
    json::Array operands;
    for (const LeftOperand &left : findLeftOperands(*module))
      operands.push_back(
          json::Object{{"name", toText(left.name)},
                       {"places", describe(left.multiply->getLoc())},
                       {"bytes", left.bytes},
                       {"in_tensor_memory", left.isInTensorMemory}});
    return job->finish(std::move(operands));
  }

  /// By the multiplies' positions.
  TritonProgram hideOperands(const std::vector<size_t> &positions) const {
    TritonProgram result = clone();
    std::vector<LeftOperand> operands = findLeftOperands(result.get());
    for (size_t position : positions)
      hideLeftOperand(operands.at(position).multiply);
    return result;
  }

  TritonProgram revealOperands() const {
    TritonProgram result = clone();
    revealLeftOperands(result.get());
    return result;
  }

  std::string getLoads() const {
    json::Array loads;
    DenseMap<Block *, size_t> loops;
    for (const LoopLoad &load : findLoopLoads(*module)) {
      size_t loop =
          loops.try_emplace(load.op->getBlock(), loops.size()).first->second;
      loads.push_back(json::Object{{"name", toText(load.name)},
                                   {"places", describe(load.op->getLoc())},
                                   {"loop", loop},
                                   {"bytes", load.bytes},
                                   {"latency", load.latency}});
    }
    return job->finish(std::move(loads));
  }

  /// By the loads' positions. A latency of 0 leaves one unpipelined.
  std::optional<TritonProgram>
  setLatencies(const std::map<size_t, int64_t> &latencies) const {
    TritonProgram result = clone();
    std::vector<LoopLoad> loads = findLoopLoads(result.get());
    for (auto [index, latency] : latencies) {
      if (latency != 0)
        setLatency(loads.at(index).op, latency);
      else if (failed(leaveUnpipelined(loads.at(index).op)))
        return std::nullopt;
    }
    return result;
  }

  /// One for each `local_alloc`.
  std::vector<std::string> getTileKeys() const {
    std::vector<std::string> keys;
    llvm::transform(findAllocations(*module), std::back_inserter(keys),
                    identifyTile);
    return keys;
  }

  std::optional<TritonProgram> rewrite(const std::string &key,
                                       TileRewrite kind) const {
    TritonProgram result = clone();
    if (!rewriteTiles(result.get(), key, kind))
      return std::nullopt;
    return result;
  }

  std::string checkSameButForTiles(const TritonProgram &after) const {
    if (failed(triton::checkSameButForTiles(*module, after.get())))
      return job->finish(nullptr);
    return job->finish(true);
  }

private:
  TritonProgram(std::shared_ptr<Job> job, OwningOpRef<ModuleOp> module)
      : job(std::move(job)), module(std::move(module)) {}
  TritonProgram(const std::shared_ptr<Job> &job, const std::string &text)
      : TritonProgram(job, job->parse(text, "<triton>")) {
    if (!module)
      throw std::runtime_error("cannot read Triton's IR: " +
                               job->finish(nullptr));
  }

  TritonProgram clone() const { return {job, get().clone()}; }

  std::shared_ptr<Job> job;
  OwningOpRef<ModuleOp> module;
};

} // namespace

/// Binds a function of the module as a method.
template <auto Function>
static auto askModule(const TritonProgram &program) {
  return Function(program.get());
}

void python::bindFitting(nb::module_ &module) {
  nb::enum_<TileRewrite>(module, "TileRewrite")
      .value("WIDEN_LATE", TileRewrite::WidenLate)
      .value("SINK", TileRewrite::Sink)
      .value("HOIST_LOADS", TileRewrite::HoistLoads)
      .value("STORE_FOR_EACH_LOAD", TileRewrite::StoreForEachLoad)
      .value("CONVERT", TileRewrite::Convert);
  nb::class_<TritonProgram>(module, "TritonProgram")
      .def(nb::init<const std::string &>())
      .def("parse", &TritonProgram::parse)
      .def("get_text", &TritonProgram::getText)
      .def("get_loop_stages", askModule<getLoopStages>)
      .def("limit_stages", &TritonProgram::limitStages)
      .def("halve_stores", &TritonProgram::halveStores)
      .def("forbid_accumulator_slots", &TritonProgram::forbidSlots)
      .def("get_left_operands", &TritonProgram::getLeftOperands)
      .def("hide_left_operands", &TritonProgram::hideOperands)
      .def("reveal_left_operands", &TritonProgram::revealOperands)
      .def("get_loads", &TritonProgram::getLoads)
      .def("set_latencies", &TritonProgram::setLatencies)
      .def("get_tile_keys", &TritonProgram::getTileKeys)
      .def("rewrite", &TritonProgram::rewrite)
      .def("check_same_but_for_tiles", &TritonProgram::checkSameButForTiles)
      .def("get_bytes_in_flight", askModule<getBytesInFlight>)
      .def("estimate_spill", askModule<estimateSpill>)
      .def("describe_rounding", askModule<describeRounding>);
}

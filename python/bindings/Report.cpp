//===- Report.cpp - Reports of modules and of solutions -------------------===//

#include "Job.h"

#include "smem/Report/Figures.h"
#include "smem/Report/Files.h"
#include "smem/Transforms/Passes.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

using namespace smem;
using namespace smem::python;

using report::Report;

static std::pair<std::string, Report>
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
  Report result;
  std::string reply = runJob([&](Job &job, const ShouldStop &) -> json::Value {
    mlir::OwningOpRef<mlir::ModuleOp> module = job.parse(text, name);
    if (!module)
      return nullptr;
    FailureOr<Report> described = describeModule(*module, options);
    if (failed(described))
      return nullptr;
    result = std::move(*described);
    report::addSourceText(result, {{name, text}});
    return true;
  });
  return {std::move(reply), std::move(result)};
}

static Report describeTable(solver::Table table,
                            const solver::Solution &solution,
                            std::optional<int64_t> capacity,
                            const std::string &file) {
  Report result;
  runInterruptibly([&](const ShouldStop &shouldStop) {
    table.problem.capacity = capacity;
    solver::Options options;
    options.shouldStop = shouldStop;
    result = report::describeSolution(table, solution, options, file);
    report::addSourceText(result);
  });
  return result;
}

static std::string render(const Report &described, const std::string &format) {
  return report::render(described, report::parseFormat(format).value());
}

/// Returns `errno`.
static int save(const Report &described, const nb::bytes &path,
                const std::string &format) {
  return report::writeFile({path.c_str(), path.size()},
                           render(described, format))
      .value();
}

void python::bindReport(nb::module_ &module) {
  using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Report>(module, "Report")
      .def_prop_ro("fits", &Report::fits)
      .def("render", ::render, WithoutGil())
      .def("save", save);
  module.attr("MAX_REPORT_ROWS") = report::kMaxRows;
  module.def("describe_module", describeText);
  module.def("describe_solution", describeTable, nb::arg("table"),
             nb::arg("solution"), nb::arg("capacity").none(), nb::arg("file"));
}

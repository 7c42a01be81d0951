//===- Solver.cpp - Problems and their solutions --------------------------===//

#include "smem/Solver/Solver.h"

#include "Core.h"

#include "smem/Report/Figures.h"
#include "smem/Report/Files.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <chrono>

using namespace smem::python;
using namespace smem::solver;

using Column =
    nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Span = std::pair<int64_t, int64_t>;
/// Size, alignment, lifetime, pin and hint.
using Fields = std::tuple<int64_t, int64_t, std::vector<Span>,
                          std::optional<int64_t>, std::optional<int64_t>>;

static Table fromFields(const std::vector<Fields> &buffers,
                        std::vector<std::string> ids,
                        std::vector<BufferPair> conflicts,
                        std::vector<BufferPair> sameOffset) {
  Problem problem{
      {}, std::move(conflicts), std::nullopt, std::move(sameOffset)};
  for (const auto &[size, alignment, spans, pin, hint] : buffers) {
    problem.buffers.push_back({size, alignment, {}, pin, hint});
    for (auto [lower, upper] : spans)
      problem.buffers.back().lifetime.push_back({lower, upper});
  }
  return makeTable(std::move(problem), std::move(ids));
}

/// The columns have one length.
static Table fromColumns(const Column &lower, const Column &upper,
                         const Column &size, const Column &alignment) {
  Problem problem;
  std::vector<std::string> ids;
  for (size_t i = 0; i < size.size(); ++i) {
    problem.buffers.push_back({size(i), alignment(i), {{lower(i), upper(i)}}});
    ids.push_back(std::to_string(i));
  }
  return makeTable(std::move(problem), std::move(ids));
}

static std::variant<Table, CsvError> fromCsv(const nb::bytes &file) {
  return smem::report::readCsvFile({file.c_str(), file.size()});
}

static std::variant<Solution, Error> solveTable(const Table &table,
                                                std::optional<int64_t> capacity,
                                                Options options,
                                                std::optional<double> seconds) {
  using Clock = std::chrono::steady_clock;
  std::variant<Solution, Error> result;
  runInterruptibly([&, start = Clock::now()](const ShouldStop &shouldStop) {
    options.shouldStop = [&] {
      return shouldStop() ||
             (seconds &&
              std::chrono::duration<double>(Clock::now() - start).count() >=
                  *seconds);
    };
    Problem problem = table.problem;
    problem.capacity = capacity;
    result = solve(problem, options);
  });
  return result;
}

static nb::bytes toBytes(const std::string &text) {
  return nb::bytes(text.data(), text.size());
}

static void bindTable(nb::module_ &module) {
  using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<CsvError>(module, "CsvError")
      .def_ro("line", &CsvError::line)
      .def_ro("column", &CsvError::column)
      .def_prop_ro("message", [](CsvError &e) { return toBytes(e.message); });
  nb::class_<Table>(module, "Table")
      .def_static("from_fields", fromFields, WithoutGil())
      .def_static("from_columns", fromColumns, WithoutGil())
      .def_static("from_csv", fromCsv, WithoutGil())
      .def("__len__", [](const Table &table) { return table.rows.size(); })
      .def("describe",
           [](const Table &table, size_t index) {
             const Row &row = table.rows.at(index);
             return std::tuple(toBytes(row.id), row.line,
                               table.problem.buffers[index].size);
           })
      .def(
          "check",
          [](const Table &table) { return checkProblem(table.problem); },
          WithoutGil())
      .def(
          "check_placement",
          [](const Table &table, const std::vector<int64_t> &offsets) {
            return checkPlacement(table.problem, offsets);
          },
          WithoutGil())
      .def("to_csv",
           [](const Table &table) { return toBytes(writeCsv(table)); })
      .def("to_csv",
           [](const Table &table, const Solution &solution) {
             return toBytes(writeCsv(table, solution.offsets));
           })
      .def("solve", solveTable, nb::arg("capacity").none(), nb::arg("options"),
           nb::arg("seconds").none());
}

static smem::report::Report describeTable(Table table, const Solution &solution,
                                          std::optional<int64_t> capacity,
                                          const std::string &file) {
  smem::report::Report result;
  runInterruptibly([&](const ShouldStop &shouldStop) {
    table.problem.capacity = capacity;
    Options options;
    options.shouldStop = shouldStop;
    result = smem::report::describeSolution(table, solution, options, file);
    smem::report::addSourceText(result);
  });
  return result;
}

void smem::python::bindSolver(nb::module_ &module) {
  nb::class_<Options>(module, "SolverOptions")
      .def(nb::init<>())
      .def_rw("strategy", &Options::strategy)
      .def_rw("effort", &Options::effort)
      .def_rw("any_fit", &Options::anyFit)
      .def_rw("threads", &Options::threads)
      .def_rw("seed", &Options::seed);
  nb::class_<Error>(module, "SolverError")
      .def_ro("message", &Error::message)
      .def_ro("buffers", &Error::buffers);
  nb::class_<Solution>(module, "Solution")
      .def_ro("peak", &Solution::peak)
      .def_ro("lower_bound", &Solution::lowerBound)
      .def_ro("heaviest_clique", &Solution::heaviestClique)
      .def_prop_ro("offsets", [](const Solution &solution) {
        return nb::bytes(solution.offsets.data(),
                         solution.offsets.size() * sizeof(int64_t));
      });
  module.attr("MAX_REPORT_ROWS") = smem::report::kMaxRows;
  module.def("describe_solution", describeTable, nb::arg("table"),
             nb::arg("solution"), nb::arg("capacity").none(), nb::arg("file"));
  module.attr("UNLIMITED_EFFORT") = kUnlimitedEffort;
  bindTable(module);
}

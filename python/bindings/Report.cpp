//===- Report.cpp - The class of reports, which each module has -----------===//

#include "Job.h"

#include "smem/Report/Files.h"

#include <nanobind/stl/string.h>

using namespace smem;
using namespace smem::python;

using report::Report;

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
}

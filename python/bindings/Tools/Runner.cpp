//===- Runner.cpp - Run a kernel on arrays --------------------------------===//

#include "smem/Runner/Runner.h"

#include "Tools.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

using namespace mlir;
using namespace smem;
using namespace smem::python;

/// The reply's result is the verdict. Beside it go the arrays, as `.npy` files.
static nb::tuple run(const std::string &text, const std::string &name,
                     RunOptions options, bool compare) {
  std::map<unsigned, std::string> files;
  std::string reply =
      runJob([&](Job &job, const ShouldStop &shouldStop) -> json::Value {
        OwningOpRef<ModuleOp> module = job.parse(text, name);
        if (!module)
          return nullptr;
        options.shouldStop = shouldStop;
        RunResult result = compare ? compareWithoutReuse(*module, options, {})
                                   : runKernel(*module, options);
        if (result.verdict != Verdict::Clean)
          return result.verdict == Verdict::Finding ? json::Value("finding")
                                                    : nullptr;
        // An array of a type that NumPy lacks was not passed in, either.
        for (const auto &[position, array] : result.arrays)
          if (auto file = llvm::expectedToOptional(encodeNpy(array)))
            files[position] = std::move(*file);
        return "clean";
      });
  nb::dict arrays;
  for (const auto &[position, file] : files)
    arrays[nb::int_(position)] = nb::bytes(file.data(), file.size());
  return nb::make_tuple(reply, arrays);
}

void python::bindRunner(nb::module_ &module) {
  nb::class_<RunOptions>(module, "RunOptions")
      .def(nb::init<>())
      .def_rw("kernel", &RunOptions::kernel)
      .def_rw("block", &RunOptions::block)
      .def_rw("grid", &RunOptions::grid)
      .def_rw("cluster", &RunOptions::cluster)
      .def_rw("warp_size", &RunOptions::warpSize)
      .def_rw("dynamic_shared_bytes", &RunOptions::dynamicSharedBytes)
      .def_rw("seed", &RunOptions::seed)
      .def_rw("max_steps", &RunOptions::maxSteps)
      .def("set_scalar",
           [](RunOptions &options, unsigned position, std::string value) {
             options.numbers[position] = std::move(value);
           })
      .def("set_array",
           [](RunOptions &options, unsigned position, const nb::bytes &file) {
             options.arrays[position].assign(file.c_str(), file.size());
           });
  module.def("run", run);
}

//===- Module.cpp - The passes, the runner and the commands ---------------===//
//
// This module has all of MLIR. It shares no object with _core, which has a copy
// of its own. mlir_smem/_tools.pyi has the signatures.
//
//===----------------------------------------------------------------------===//

#include "Commands.h"
#include "Tools.h"

using namespace smem::python;

template <int (*Main)(int, char **)>
static int runCommand(const nb::list &arguments) {
  std::vector<std::string> words;
  for (nb::handle argument : arguments)
    words.emplace_back(nb::cast<nb::bytes>(argument).c_str());
  std::vector<char *> argv;
  argv.reserve(words.size() + 1);
  for (std::string &word : words)
    argv.push_back(word.data());
  argv.push_back(nullptr);
  return Main(static_cast<int>(words.size()), argv.data());
}

NB_MODULE(_tools, module) { // NOLINT: the macro's own names and copies
  bindPasses(module);
  bindReport(module);
  bindRunner(module);
  bindStatic(module);
  module.def("opt_main", runCommand<smem::optMain>);
  module.def("run_main", runCommand<smem::runMain>);
}

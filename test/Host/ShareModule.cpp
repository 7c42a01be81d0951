//===- ShareModule.cpp - Two threads on one module ------------------------===//

#include "Model.h"

#include <thread>

/// With a second argument, both threads write one variable: a race that the
/// sanitizer must find.
int main(int argc, char **argv) {
  auto module = compileModel(argv[1], /*managesOutputs=*/true);
  std::atomic<int> right = 0;
  static volatile int racy = 0;
  auto serve = [&](float value) {
    llvm::ExitOnError check;
    if (argc > 2)
      racy = 1;
    smem::StaticRuntime runtime(module);
    for (int64_t run = 0; run < 200; ++run) {
      Inputs inputs(1 + run % 50, value);
      check(run % 10 == 0 ? runtime.runAsync(inputs.tensors).get()
                          : runtime.run(inputs.tensors));
      right.fetch_add(inputs.areAnswered(runtime), std::memory_order_relaxed);
      check(runtime.releaseOutputs());
    }
  };
  std::thread first(serve, 2);
  std::thread second(serve, 3);
  first.join();
  second.join();
  llvm::outs() << right.load() << " right" << (racy ? ", with a race\n" : "\n");
}

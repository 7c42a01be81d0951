//===- time-strategies.cpp - Time the library on tiny problems ------------===//
//
// Starting a process takes longer than these do. For each CSV file, prints
// whether `auto` proves its peak least, and its and `coloring`'s nanoseconds.
//
//===----------------------------------------------------------------------===//

#include "smem/Solver/Csv.h"
#include "smem/Solver/Solver.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>

using namespace smem::solver;

/// The fastest of many runs.
static int64_t measure(const Problem &problem, const Options &options) {
  using Clock = std::chrono::steady_clock;
  constexpr int kRepeats = 300;
  auto fastest = std::chrono::nanoseconds::max();
  for (int i = 0; i < kRepeats; ++i) {
    Clock::time_point start = Clock::now();
    solve(problem, options);
    fastest = std::min<std::chrono::nanoseconds>(fastest, Clock::now() - start);
  }
  return fastest.count();
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; ++i) {
    std::stringstream text;
    text << std::ifstream(argv[i]).rdbuf();
    auto read = readCsv(text.str());
    const auto *table = std::get_if<Table>(&read);
    if (!table) {
      std::cerr << argv[i] << " is not a problem\n";
      return 1;
    }
    auto result = solve(table->problem);
    const auto *solution = std::get_if<Solution>(&result);
    std::cout << (solution && solution->status == Status::ProvenLeast) << " "
              << measure(table->problem, {"auto"}) << " "
              << measure(table->problem, {"coloring"}) << "\n";
  }
  return 0;
}

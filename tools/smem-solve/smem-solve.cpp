//===- smem-solve.cpp - Solve an allocation problem in CSV ----------------===//

#include "Check.h"
#include "Files.h"
#include "Flags.h"
#include "Latex.h"

#include "smem/Report/Figures.h"
#include "smem/Report/Files.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

#include <chrono>
#include <csignal>

using namespace llvm;
using namespace smem::tool;
namespace solver = smem::solver;

static volatile std::sig_atomic_t isInterrupted = 0;

/// A second signal ends the program at once.
static void interrupt(int number) {
  isInterrupted = 1;
  std::signal(number, SIG_DFL);
}

namespace {
/// Keeps the time, says when to stop, and shows progress on a terminal.
class Monitor {
public:
  explicit Monitor(const Flags &flags)
      : timeoutSeconds(flags.timeoutSeconds),
        showsProgress(!flags.isQuiet && errs().is_displayed()) {}

  solver::Options watch(solver::Options options) {
    options.onProgress = [this](int64_t newPeak, int64_t newBound) {
      peak = newPeak;
      lowerBound = newBound;
      show();
    };
    options.shouldStop = [this] {
      show();
      if (isInterrupted)
        stopCause = "interrupted";
      else if (timeoutSeconds && getSeconds() >= *timeoutSeconds)
        stopCause = "timed out";
      return !stopCause.empty();
    };
    return options;
  }

  /// Erases the progress, and shows no more.
  void finish() {
    if (std::exchange(showsProgress, false) && shownAt > 0)
      errs() << kEraseLine;
  }

  /// Empty if the search was not stopped.
  StringRef getStopCause() const { return stopCause; }

private:
  using Clock = std::chrono::steady_clock;
  static constexpr StringRef kEraseLine = "\r\033[K";
  static constexpr double kSecondsPerUpdate = 0.1;

  double getSeconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  void show() {
    if (!showsProgress || getSeconds() < shownAt + kSecondsPerUpdate)
      return;
    shownAt = getSeconds();
    errs() << kEraseLine << format("%.1f s: ", shownAt) << "peak " << peak
           << ", lower bound " << lowerBound;
  }

  std::optional<double> timeoutSeconds;
  bool showsProgress;
  Clock::time_point start = Clock::now();
  double shownAt = 0;
  int64_t peak = 0;
  int64_t lowerBound = 0;
  StringRef stopCause;
};
} // namespace

static void summarize(const solver::Solution &solution, StringRef stopCause) {
  constexpr std::array kNames = {"proven least", "feasible",
                                 "proven infeasible", "out of budget"};
  errs() << kNames[static_cast<size_t>(solution.status)] << ": peak "
         << solution.peak << ", lower bound " << solution.lowerBound;
  if (!stopCause.empty())
    errs() << " (" << stopCause << ")";
  errs() << "\n";
}

static void explainInfeasible(const TableFile &file,
                              const solver::Solution &solution,
                              const solver::Options &options) {
  solver::InfeasibleSet set =
      solver::findInfeasibleSet(file.problem, solution, options);
  errs() << "smem-solve: note: ";
  if (set.buffers.size() == 1)
    errs() << "this buffer does not fit on its own\n";
  else if (!set.buffers.empty())
    errs() << "these " << set.buffers.size() << " buffers cannot fit together"
           << (set.isMinimal ? ", but would without any one of them\n"
                             : "; fewer might not fit either\n");
  for (unsigned i : set.buffers)
    file.report(i, "note",
                " has " + Twine(file.problem.buffers[i].size) + " bytes");
}

static ExitCode writeSolution(const TableFile &file,
                              const solver::Solution &solution,
                              const Flags &flags) {
  if (flags.printsLatex &&
      !writeFile("-", drawInLatex(file, solution.offsets,
                                  flags.capacity.value_or(solution.peak))))
    return kBadInput;
  if (!flags.output.empty() &&
      !writeFile(flags.output, solver::writeCsv(file, solution.offsets)))
    return kBadInput;
  return kSuccess;
}

static bool writeReport(const TableFile &file, const solver::Solution &solution,
                        const solver::Options &options, const Flags &flags) {
  namespace report = smem::report;
  report::Report described =
      report::describeSolution(file, solution, options, file.name);
  report::addSourceText(described);
  return writeFile(flags.report, report::render(described, flags.reportFormat));
}

static ExitCode solve(TableFile file, const Flags &flags, Monitor &monitor) {
  file.problem.capacity = flags.capacity;
  std::signal(SIGINT, interrupt);
  std::signal(SIGTERM, interrupt);
  solver::Options options = monitor.watch(flags.getOptions(file.rows.size()));
  auto result = solver::solve(file.problem, options);
  monitor.finish();

  if (const auto *error = std::get_if<solver::Error>(&result)) {
    file.report(*error);
    // Pins that are each valid but collide make a problem infeasible.
    if (error->kind != solver::Error::Kind::InvalidPin ||
        error->buffers.size() < 2)
      return kBadInput;
    complain("no placement fits: the pins make the problem infeasible");
    return kNoPlacement;
  }
  const auto &solution = std::get<solver::Solution>(result);
  if (!flags.isQuiet)
    summarize(solution, monitor.getStopCause());
  if (!flags.report.empty() && !writeReport(file, solution, options, flags))
    return kBadInput;
  std::string capacity = std::to_string(flags.capacity.value_or(0));
  if (solution.status == solver::Status::Infeasible) {
    complain("no placement fits in " + capacity +
             " bytes; each needs at least " + Twine(solution.lowerBound));
    explainInfeasible(file, solution, options);
    return kNoPlacement;
  }
  if (solution.status == solver::Status::OutOfBudget) {
    complain("no placement was found within " + capacity +
             " bytes, but one may exist; the best needs " +
             Twine(solution.peak));
    return kNoPlacement;
  }
  return writeSolution(file, solution, flags);
}

int main(int argc, char **argv) {
  // A closed pipe is then an error like any other unwritable output.
  std::signal(SIGPIPE, SIG_IGN);
  std::optional<Flags> flags = parseFlags(argc, argv);
  if (!flags || (!flags->check && !checkOutput(flags->output, flags->input)) ||
      !checkOutput(flags->report, flags->input))
    return kBadInput;
  Monitor monitor(*flags);
  std::optional<TableFile> file = TableFile::read(flags->input);
  if (!file)
    return kBadInput;
  if (!flags->report.empty() && file->rows.size() > smem::report::kMaxRows) {
    complain("a report takes at most " + Twine(smem::report::kMaxRows) +
             " buffers, but '" + file->name + "' has " +
             Twine(file->rows.size()));
    return kBadInput;
  }
  if (flags->check)
    return checkSolution(std::move(*file), *flags->check, *flags);
  return solve(std::move(*file), *flags, monitor);
}

//===- Flags.cpp - The command line of smem-solve -------------------------===//

#include "Flags.h"

#include "Files.h"
#include "Spellings.h"
#include "smem/Report/Version.h"
#include "smem/Solver/Csv.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CommandLine.h"

#include <cmath>
#include <deque>
#include <filesystem>

using namespace llvm;
using namespace smem::tool;
using smem::solver::quote;

static cl::OptionCategory category("Options");

static cl::opt<std::string> path(cl::Positional, cl::desc("[problem.csv]"),
                                 cl::cat(category));
static cl::opt<std::string>
    input("input", cl::desc("The problem (default: the standard input)"),
          cl::value_desc("file"), cl::cat(category));
static cl::opt<std::string>
    output("output", cl::desc("The solution (default: the standard output)"),
           cl::value_desc("file"), cl::cat(category));
static cl::alias outputAlias("o", cl::aliasopt(output));
static cl::opt<std::string>
    capacity("capacity",
             cl::desc("Stop at the first placement within this many bytes"),
             cl::value_desc("bytes"), cl::cat(category));
static cl::opt<std::string>
    timeout("timeout",
            cl::desc("Search for this long, such as 10s, 500ms, 1h30m or inf"),
            cl::value_desc("time"), cl::cat(category));
static cl::opt<std::string>
    strategy("strategy", cl::init("auto"),
             cl::desc("auto, exact, coloring, best-fit, hill-climb, "
                      "storage-groups or no-reuse"),
             cl::value_desc("name"), cl::cat(category));
static cl::opt<unsigned>
    effort("effort",
           cl::desc("The work to search for; 0 for none (default: 512 up to "
                    "1024 buffers and else 64, or 4096 with a capacity, or no "
                    "limit with a timeout)"),
           cl::cat(category));
static cl::opt<unsigned>
    threads("threads", cl::init(2),
            cl::desc("The most threads to use, which never changes the result "
                     "of an effort (default: 2)"),
            cl::cat(category));
static cl::opt<unsigned> seed("seed", cl::desc("Varies the random choices"),
                              cl::cat(category));
static cl::opt<unsigned>
    iterations("iterations", cl::init(smem::solver::Options().maxIterations),
               cl::desc("The most swaps that hill-climb tries"),
               cl::cat(category));
static cl::opt<std::string> check(
    "check", cl::ValueOptional,
    cl::desc("Check the offsets in this file, or else those in the input"),
    cl::value_desc("file"), cl::cat(category));
static cl::opt<std::string>
    reportPath("report",
               cl::desc("Also describe the placement, whether or not it fits"),
               cl::value_desc("file"), cl::cat(category));
static cl::opt<std::string>
    reportFormat("report-format",
                 cl::desc("html, json or text (default: by the extension .json "
                          "or .txt, and else html)"),
                 cl::value_desc("name"), cl::cat(category));
// `respell` acts on these two.
static cl::opt<std::string>
    flagFiles("flagfile",
              cl::desc("Read flags from these files, one to a line"),
              cl::value_desc("file,..."), cl::cat(category));
static cl::opt<std::string>
    mayBeUnknown("undefok", cl::desc("Ignore these flags if they are unknown"),
                 cl::value_desc("name,..."), cl::cat(category));
static cl::opt<bool> quiet("quiet", cl::desc("Report only failures"),
                           cl::cat(category));

namespace {
struct YesNoParser : cl::parser<bool> {
  using parser::parser;

  /// Returns true on an error.
  bool parse(cl::Option &option, StringRef name, StringRef text, bool &value) {
    std::string word = text.lower();
    value = is_contained({"t", "y", "yes"}, StringRef(word));
    return !value && !is_contained({"f", "n", "no"}, StringRef(word)) &&
           parser::parse(option, name, word, value);
  }
};

/// A boolean flag as Abseil spells it, with `--noname` for false.
class Switch {
public:
  Switch(StringRef name, StringRef help,
         cl::OptionHidden hidden = cl::NotHidden)
      : offName("no" + name.str()),
        on(name, cl::desc(help), hidden, cl::cat(category)),
        off(StringRef(offName), cl::ReallyHidden, cl::ValueDisallowed,
            cl::cat(category)) {}

  bool isOn() const { return on && on.getPosition() > off.getPosition(); }

private:
  std::string offName;
  cl::opt<bool, false, YesNoParser> on;
  cl::opt<bool> off;
};
} // namespace

static Switch minimize("minimize_capacity",
                       "Go on to the least peak, also with a capacity");
static Switch printSolution("print_solution", "Draw the solution in LaTeX");
static Switch validate("validate", "No effect: every solution is checked");

/// Reads a sum of numbers with units, as Abseil does. A lone number is seconds.
static std::optional<double> parseSeconds(StringRef text) {
  if (is_contained({"inf", "infinite", "infinity"}, text))
    return INFINITY;
  double seconds = 0;
  for (StringRef rest = text; !rest.empty();) {
    StringRef digits =
        rest.take_while([](char c) { return isDigit(c) || c == '.'; });
    StringRef unit = rest.drop_front(digits.size()).take_while(isAlpha);
    rest = rest.drop_front(digits.size() + unit.size());
    double scale = StringSwitch<double>(digits == text ? "s" : unit)
                       .Case("ns", 1e-9)
                       .Case("us", 1e-6)
                       .Case("ms", 1e-3)
                       .Case("s", 1)
                       .Case("m", 60)
                       .Case("h", 3600)
                       .Default(0);
    double number = 0;
    if (scale == 0 || digits.empty() || !to_float(digits, number))
      return std::nullopt;
    seconds += number * scale;
  }
  return text.empty() ? std::nullopt : std::optional(seconds);
}

static std::nullopt_t refuse(const Twine &message) {
  complain(message);
  return std::nullopt;
}

/// Follows links, and does not need the file to exist.
static std::filesystem::path resolve(const std::string &name) {
  std::error_code ignored;
  return name == "-" ? name
                     : std::filesystem::weakly_canonical(
                           std::filesystem::absolute(name, ignored), ignored)
                           .string();
}

static std::optional<Flags> readReportFlags(Flags flags) {
  flags.report = reportPath;
  if (flags.report.empty()) {
    if (reportPath.getNumOccurrences() + reportFormat.getNumOccurrences() > 0)
      return refuse("--report needs a file, or - for the standard output");
    return flags;
  }
  if (flags.check)
    return refuse("--report describes a new solution, and --check makes none");
  if (flags.report == "-" && output.empty())
    flags.output.clear();
  if ((!flags.output.empty() &&
       resolve(flags.report) == resolve(flags.output)) ||
      (flags.report == "-" && flags.printsLatex))
    return refuse("the report and the solution would both go to " +
                  quote(flags.report));
  std::optional<smem::report::Format> format =
      reportFormat.empty() ? smem::report::guessFormat(flags.report)
                                 .value_or(smem::report::Format::Html)
                           : smem::report::parseFormat(reportFormat);
  if (!format)
    return refuse("unknown report format " + quote(reportFormat) +
                  "; use one of html, json, text");
  flags.reportFormat = *format;
  return flags;
}

static std::optional<Flags> readFlags() {
  Flags flags;
  if (!path.empty() && !input.empty())
    return refuse("there are two inputs, " + quote(path) + " and " +
                  quote(input));
  flags.input = path + input;
  if (flags.input.empty())
    flags.input = "-";
  flags.printsLatex = printSolution.isOn();
  flags.output = output.empty() && !flags.printsLatex ? "-" : output.getValue();
  flags.isQuiet = quiet;
  if (check.getNumOccurrences() > 0)
    flags.check = check;

  if (int64_t bytes = 0; capacity.getNumOccurrences() > 0) {
    StringRef digits = StringRef(capacity).trim();
    digits.consume_front("+");
    unsigned radix = digits.consume_front_insensitive("0x") ? 16 : 10;
    if (!to_integer(digits, bytes, radix) || digits.starts_with("-"))
      return refuse("--capacity must be a number of bytes, but is " +
                    quote(capacity));
    // To MiniMalloc's Python command, 0 means none.
    if (bytes > 0 || !minimize.isOn())
      flags.capacity = bytes;
  }
  if (timeout.getNumOccurrences() > 0) {
    flags.timeoutSeconds = parseSeconds(StringRef(timeout).trim().lower());
    if (!flags.timeoutSeconds)
      return refuse("--timeout must be a time such as 10s, 500ms, 1h30m or "
                    "inf, but is " +
                    quote(timeout));
  }
  if (threads == 0)
    return refuse("--threads must be at least 1");
  std::vector<std::string_view> names = smem::solver::getStrategyNames();
  if (!is_contained(names, strategy.getValue()))
    return refuse(
        "unknown strategy " + quote(strategy) + "; use one of " +
        join(SmallVector<StringRef>(names.begin(), names.end()), ", "));

  smem::solver::Options &options = flags.options;
  options.strategy = strategy;
  options.anyFit = flags.capacity && !minimize.isOn();
  if (effort.getNumOccurrences() > 0)
    flags.effort = effort;
  options.threads = threads;
  options.seed = seed;
  options.maxIterations = iterations;
  return readReportFlags(std::move(flags));
}

smem::solver::Options Flags::getOptions(size_t numBuffers) const {
  // A capacity is worth a minute, since nothing short of it is of any use. A
  // small problem is worth a few seconds, since those often end in a proof.
  constexpr unsigned kEffortToFit = 4096;
  constexpr unsigned kEffortIfSmall = 512;
  constexpr unsigned kEffortIfLarge = 64;
  constexpr size_t kMaxSmall = 1024;
  solver::Options chosen = options;
  chosen.effort = effort.value_or(timeoutSeconds ? solver::kUnlimitedEffort
                                  : capacity     ? kEffortToFit
                                  : numBuffers <= kMaxSmall ? kEffortIfSmall
                                                            : kEffortIfLarge);
  return chosen;
}

std::optional<Flags> smem::tool::parseFlags(int argc, char **argv) {
  // These only steer MiniMalloc's search.
  static std::deque<Switch> ignored;
  for (const char *name :
       {"canonical_only", "section_inference", "dynamic_ordering",
        "check_dominance", "unallocated_floor", "static_preordering",
        "dynamic_decomposition", "monotonic_floor", "hatless_pruning"})
    ignored.emplace_back(name, "No effect", cl::Hidden);
  static cl::opt<std::string> ignoredHeuristics("preordering_heuristics",
                                                cl::desc("No effect"),
                                                cl::Hidden, cl::cat(category));

  cl::HideUnrelatedOptions(category);
  smem::setVersionPrinter("smem-solve");
  std::optional<Respelled> respelled =
      respell(ArrayRef(argv, argc).drop_front());
  if (!respelled)
    return std::nullopt;
  std::vector<const char *> words = {argv[0]};
  for (const std::string &argument : respelled->arguments)
    words.push_back(argument.c_str());
  if (!cl::ParseCommandLineOptions(
          static_cast<int>(words.size()), words.data(),
          "Gives buffers offsets in as few bytes as it can.\n\n"
          "Exits with 0 on success, with 1 if no placement fits or none was "
          "found,\nand with 2 on bad input or unwritable output.\n",
          &errs()))
    return std::nullopt;
  std::optional<Flags> flags = readFlags();
  for (const std::string &path : respelled->flagFiles)
    if (flags && !(checkKeeps(flags->output, path, "flag file") &&
                   checkKeeps(flags->report, path, "flag file")))
      return std::nullopt;
  return flags;
}

//===- smem-run.cpp - Run a GPU kernel on the CPU, and check it -----------===//

#include "Commands.h"

#include "smem/Report/Version.h"
#include "smem/Runner/Runner.h"
#include "smem/Transforms/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Support/ToolUtilities.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MD5.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

#include <filesystem>

using namespace mlir;
using namespace smem;
namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

namespace {
struct Flags {
  cl::OptionCategory category{"Options of smem-run"};
  cl::opt<std::string> inputPath{cl::Positional, cl::Required, cl::desc("FILE"),
                                 cl::cat(category)};
  cl::opt<std::string> kernelName{"kernel", cl::value_desc("name"),
                                  cl::desc("The kernel to run"),
                                  cl::cat(category)};
  cl::opt<std::string> blockSize{"block", cl::value_desc("x,y,z"),
                                 cl::desc("The threads of a block"),
                                 cl::cat(category)};
  cl::opt<std::string> gridSize{"grid", cl::value_desc("x,y,z"),
                                cl::desc("The blocks of the grid"),
                                cl::cat(category)};
  cl::opt<std::string> clusterSize{"cluster", cl::value_desc("x,y,z"),
                                   cl::desc("The blocks of a cluster"),
                                   cl::cat(category)};
  cl::opt<unsigned> warpSize{"warp-size", cl::value_desc("32|64"),
                             cl::desc("The threads of a warp"),
                             cl::cat(category)};
  cl::opt<bool> bankConflicts{
      "bank-conflicts",
      cl::desc("After a clean run, print how many there were"),
      cl::cat(category)};
  cl::opt<unsigned> dynamicShared{"dynamic-shared", cl::value_desc("bytes"),
                                  cl::desc("The size of dynamic shared memory"),
                                  cl::cat(category)};
  cl::list<std::string> argumentList{
      "arg", cl::value_desc("N=value"),
      cl::desc("Argument N, from 0: a number, a shape such as 4x8, "
               "or a .npy file"),
      cl::cat(category)};
  cl::list<std::string> outputList{
      "output", cl::value_desc("N=file"),
      cl::desc("Write argument N to a .npy file after a clean run"),
      cl::cat(category)};
  cl::opt<uint64_t> seed{
      "seed", cl::desc("Decides the data and the order of the threads"),
      cl::cat(category)};
  cl::opt<uint64_t> maxSteps{"max-steps", cl::init(kDefaultMaxSteps),
                             cl::desc("Give up on a kernel after so much work"),
                             cl::cat(category)};
  cl::opt<bool> compare{
      "compare",
      cl::desc("Plan with and without reuse, and require equal outputs"),
      cl::cat(category)};
  cl::opt<bool> optimize{
      "optimize", cl::desc("Run what LLVM's optimiser makes of the kernel"),
      cl::cat(category)};
  cl::opt<std::string> planOptions{
      "plan-options", cl::desc("With --compare: options of smem-allocate"),
      cl::cat(category)};
  cl::opt<std::string> barrierOptions{
      "barrier-options",
      cl::desc("With --compare: options of smem-insert-barriers"),
      cl::cat(category)};
  cl::opt<bool> splitInput{"split-input-file",
                           cl::desc("Run each part between '// -----' lines"),
                           cl::cat(category)};
  cl::opt<bool> printDigest{
      "digest",
      cl::desc("After a clean run, print a hash of the memref "
               "arguments"),
      cl::cat(category)};
};

struct Job {
  Flags flags;
  RunOptions options;
  /// Paths, by the position of the argument.
  std::map<unsigned, std::string> outputs;
};
} // namespace

static LogicalResult complain(const llvm::Twine &message) {
  llvm::WithColor::error(llvm::errs(), "smem-run") << message << "\n";
  return failure();
}

static LogicalResult parseExtents(const cl::opt<std::string> &option,
                                  std::optional<Extents> &extents) {
  if (option.getNumOccurrences() == 0)
    return success();
  extents = {1, 1, 1};
  size_t axis = 0;
  for (StringRef part : llvm::split(option, ',')) {
    if (axis == extents->size() || part.getAsInteger(10, (*extents)[axis]))
      return complain("--" + option.ArgStr +
                      " takes one to three numbers, such as 16,16");
    ++axis;
  }
  return success();
}

static LogicalResult parseByPosition(const cl::list<std::string> &option,
                                     std::map<unsigned, std::string> &values) {
  for (StringRef entry : option) {
    auto [number, value] = entry.split('=');
    unsigned position = 0;
    if (number.getAsInteger(10, position) || value.empty())
      return complain("--" + option.ArgStr + " takes " + option.ValueStr +
                      ", not '" + entry + "'");
    if (!values.emplace(position, value).second)
      return complain("--" + option.ArgStr + " names " + number + " twice");
  }
  return success();
}

/// Neither file has to exist.
static bool isSameFile(const std::string &a, const std::string &b) {
  std::error_code ignored;
  auto resolve = [&](const std::string &path) {
    return std::filesystem::weakly_canonical(
        std::filesystem::absolute(path, ignored), ignored);
  };
  return fs::equivalent(a, b) || resolve(a) == resolve(b);
}

static LogicalResult checkOutputs(const Job &job) {
  if (job.flags.splitInput && !job.outputs.empty())
    return complain("--output cannot serve the parts of --split-input-file");
  std::vector<std::string> taken = {job.flags.inputPath};
  llvm::append_range(taken, llvm::make_second_range(job.options.arguments));
  for (const std::string &path : llvm::make_second_range(job.outputs)) {
    if (!StringRef(path).ends_with(".npy") ||
        (fs::exists(path) && !fs::is_regular_file(path)))
      return complain("the output '" + path + "' is not a .npy file");
    for (const std::string &other : taken)
      if (isSameFile(other, path))
        return complain("the output '" + path +
                        "' is also an input or another output");
    taken.push_back(path);
  }
  return success();
}

static LogicalResult parseJob(Job &job) {
  RunOptions &options = job.options;
  options.kernel = job.flags.kernelName;
  options.seed = job.flags.seed;
  options.maxSteps = job.flags.maxSteps;
  options.countBankConflicts = job.flags.bankConflicts;
  options.optimize = job.flags.optimize;
  if (job.flags.warpSize.getNumOccurrences() != 0)
    options.warpSize = job.flags.warpSize.getValue();
  if (job.flags.dynamicShared.getNumOccurrences() != 0)
    options.dynamicSharedBytes = job.flags.dynamicShared.getValue();
  if (job.flags.optimize && job.flags.bankConflicts)
    return complain("--bank-conflicts cannot be counted with --optimize");
  if (!job.flags.compare &&
      !(job.flags.planOptions.empty() && job.flags.barrierOptions.empty()))
    return complain("--plan-options and --barrier-options need --compare");
  return success(
      succeeded(parseExtents(job.flags.blockSize, options.block)) &&
      succeeded(parseExtents(job.flags.gridSize, options.grid)) &&
      succeeded(parseExtents(job.flags.clusterSize, options.cluster)) &&
      succeeded(parseByPosition(job.flags.argumentList, options.arguments)) &&
      succeeded(parseByPosition(job.flags.outputList, job.outputs)) &&
      succeeded(checkOutputs(job)));
}

/// Each file gets its name only once the files after it are complete, so that a
/// failure leaves none.
static llvm::Error
writeFiles(ArrayRef<std::pair<std::string, const Array *>> files) {
  if (files.empty())
    return llvm::Error::success();
  llvm::Expected<std::string> contents = encodeNpy(*files.front().second);
  if (!contents)
    return llvm::createFileError(files.front().first, contents.takeError());
  return llvm::writeToOutput(files.front().first, [&](raw_ostream &stream) {
    stream << *contents;
    stream.flush();
    return writeFiles(files.drop_front());
  });
}

static LogicalResult writeOutputs(const Job &job, const RunResult &result) {
  SmallVector<std::pair<std::string, const Array *>> files;
  for (const auto &[position, path] : job.outputs) {
    auto array = result.arrays.find(position);
    if (array == result.arrays.end())
      return complain("--output: the kernel has no memref argument " +
                      llvm::Twine(position));
    files.emplace_back(path, &array->second);
  }
  if (llvm::Error error = writeFiles(files))
    return complain(llvm::toString(std::move(error)));
  return success();
}

static RunResult run(std::unique_ptr<llvm::MemoryBuffer> text,
                     MLIRContext &context, const Job &job) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(text), llvm::SMLoc());
  SourceMgrDiagnosticHandler handler(sources, &context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return {};
  RunResult result = job.flags.compare
                         ? compareWithoutReuse(*module, job.options,
                                               {job.flags.planOptions,
                                                job.flags.barrierOptions})
                         : runKernel(*module, job.options);
  if (result.verdict == Verdict::Clean && failed(writeOutputs(job, result)))
    return {};
  return result;
}

static void printVerdict(const Job &job, const RunResult &result,
                         raw_ostream &stream) {
  static constexpr StringRef kNames[] = {"clean", "finding", "bad-input"};
  stream << kNames[static_cast<int>(result.verdict)];
  if (job.flags.printDigest && result.verdict == Verdict::Clean) {
    llvm::MD5 hash;
    for (const Array &array : llvm::make_second_range(result.arrays))
      hash.update(StringRef(array.bytes.data(), array.bytes.size()));
    stream << " " << hash.final().digest();
  }
  if (job.flags.bankConflicts && result.verdict == Verdict::Clean)
    stream << " bank-conflicts=" << result.bankConflicts;
  stream << "\n";
  stream.flush();
}

/// Returns the worst verdict of all parts.
static Verdict runParts(std::unique_ptr<llvm::MemoryBuffer> input,
                        const Job &job) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);

  Verdict worst = Verdict::Clean;
  unsigned part = 0;
  auto runPart = [&](std::unique_ptr<llvm::MemoryBuffer> text, raw_ostream &) {
    RunResult result = run(std::move(text), context, job);
    if (job.flags.splitInput)
      llvm::outs() << "part " << part++ << ": ";
    printVerdict(job, result, llvm::outs());
    worst = std::max(worst, result.verdict);
    return success();
  };
  // The splitter would find no part in an empty file.
  if (job.flags.splitInput && input->getBufferSize() != 0)
    (void)splitAndProcessBuffer(std::move(input), runPart, llvm::nulls());
  else
    (void)runPart(std::move(input), llvm::nulls());
  return worst;
}

int smem::runMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::CrashRecoveryContext::Enable();
  registerPasses();
  constexpr int kBadInput = static_cast<int>(Verdict::BadInput);
  Job job;
  cl::HideUnrelatedOptions(job.flags.category);
  setVersionPrinter("smem-run");
  if (!cl::ParseCommandLineOptions(
          argc, argv,
          "Runs a GPU kernel on the CPU and checks its shared memory.\n"
          "Exits with 0 when clean, 1 on a finding and 2 on bad input.\n",
          &llvm::errs()) ||
      failed(parseJob(job)))
    return kBadInput;

  std::string message;
  std::unique_ptr<llvm::MemoryBuffer> input =
      openInputFile(job.flags.inputPath, &message);
  if (!input) {
    (void)complain(message);
    return kBadInput;
  }
  return static_cast<int>(runParts(std::move(input), job));
}

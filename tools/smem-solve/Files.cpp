//===- Files.cpp - Input, output and messages of smem-solve ---------------===//

#include "Files.h"

#include "smem/Report/Files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace smem::tool;
namespace solver = smem::solver;
namespace fs = llvm::sys::fs;

static constexpr uint64_t kMaxFileBytes = uint64_t{1} << 30;

void smem::tool::complain(const Twine &message) {
  errs() << "smem-solve: error: " << message << "\n";
}

std::optional<TableFile> TableFile::read(const std::string &path) {
  std::string name = path == "-" ? "<stdin>" : path;
  if (uint64_t size = 0; !fs::file_size(path, size) && size > kMaxFileBytes) {
    complain("'" + name + "' is larger than the limit of 1 GiB");
    return std::nullopt;
  }
  auto file = MemoryBuffer::getFileOrSTDIN(path);
  if (!file) {
    complain("cannot read '" + name + "': " + file.getError().message());
    return std::nullopt;
  }
  auto result = smem::report::readCsvFile((*file)->getBuffer());
  if (const auto *error = std::get_if<solver::CsvError>(&result)) {
    errs() << name << ":" << error->line << ":" << error->column
           << ": error: " << error->message << "\n";
    return std::nullopt;
  }
  return TableFile{std::get<solver::Table>(std::move(result)), name};
}

void TableFile::report(unsigned buffer, StringRef severity,
                       const Twine &message) const {
  errs() << (name + ":" + Twine(rows[buffer].line) + ":1: " + severity +
             ": buffer " + solver::quote(rows[buffer].id) + message + "\n")
                .str();
}

void TableFile::report(const solver::Error &error) const {
  if (error.buffers.empty()) {
    complain(error.message);
    return;
  }
  report(error.buffers.back(), "error", ": " + error.message);
  if (error.buffers.size() > 1)
    report(error.buffers.front(), "note", " is the other one");
}

static bool checkWritten(const std::string &path, std::error_code error) {
  if (error)
    complain("cannot write '" + (path == "-" ? "<stdout>" : path) +
             "': " + error.message());
  return !error;
}

bool smem::tool::checkKeeps(const std::string &output, const std::string &path,
                            StringRef what) {
  if (output == "-" || !fs::is_regular_file(output) ||
      !fs::equivalent(output, path))
    return true;
  complain("the output would replace the " + what + ", '" + output + "'");
  return false;
}

bool smem::tool::checkOutput(const std::string &output,
                             const std::string &input) {
  if (output.empty() || output == "-")
    return true;
  if (!checkKeeps(output, input.empty() || input == "-" ? "/dev/stdin" : input,
                  "problem"))
    return false;
  if (fs::is_directory(output))
    return checkWritten(output, make_error_code(std::errc::is_a_directory));
  // The dot makes a file in the place of the folder an error.
  SmallString<128> folder = sys::path::parent_path(output);
  sys::path::append(folder, ".");
  return checkWritten(
      output, fs::access(fs::exists(output) ? StringRef(output) : folder.str(),
                         fs::AccessMode::Write));
}

bool smem::tool::writeFile(const std::string &path, StringRef text) {
  return checkWritten(path, smem::report::writeFile(path, text));
}

//===- Files.cpp - Decode the files that we read, and write others --------===//

#include "smem/Report/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace smem;
namespace fs = llvm::sys::fs;

std::optional<std::string_view> report::toUtf8(std::string_view bytes,
                                               std::string &storage) {
  ArrayRef<char> all(bytes.data(), bytes.size());
  if (!hasUTF16ByteOrderMark(all))
    return bytes;
  if (!convertUTF16ToUTF8String(all, storage))
    return std::nullopt;
  return storage;
}

std::variant<solver::Table, solver::CsvError>
report::readCsvFile(std::string_view contents) {
  std::string storage;
  std::optional<std::string_view> text = toUtf8(contents, storage);
  if (!text)
    return solver::CsvError{1, 1,
                            "this file starts as UTF-16, but is not valid "
                            "UTF-16; save it as CSV in UTF-8"};
  return solver::readCsv(*text);
}

std::error_code report::writeFile(const std::string &path,
                                  std::string_view text) {
  auto write = [&](StringRef target) {
    std::error_code error;
    raw_fd_ostream stream(target, error);
    if (error)
      return error;
    stream << text;
    stream.flush();
    error = stream.error();
    stream.clear_error();
    return error;
  };
  // Renaming a file over a device, a pipe or a link would replace that.
  fs::file_status status;
  if (path == "-" ||
      (!fs::status(path, status, /*follow=*/false) && !is_regular_file(status)))
    return write(path);

  // `TempFile` would take each `%` of the path for a digit to draw.
  std::string temporary =
      path + "." + utohexstr(sys::Process::GetRandomNumber());
  int descriptor = 0;
  std::error_code error = fs::openFileForWrite(
      temporary, descriptor, fs::CD_CreateNew, fs::OF_None,
      exists(status) ? status.permissions() : fs::all_read | fs::all_write);
  if (error)
    return error;
  FileRemover remover(temporary);
  if ((error = sys::Process::SafelyCloseFileDescriptor(descriptor)) ||
      (error = write(temporary)))
    return error;
  return fs::rename(temporary, path);
}

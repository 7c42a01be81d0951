//===- Files.h - The files that are read, quoted and written ----*- C++ -*-===//

#ifndef SMEM_REPORT_FILES_H
#define SMEM_REPORT_FILES_H

#include "smem/Report/Report.h"
#include "smem/Solver/Csv.h"

#include <map>
#include <optional>
#include <system_error>

namespace smem::report {

/// Quotes the line of each location, and names each unnamed buffer after the
/// value that its line defines. `texts` holds files that are not on disk, by
/// name. A file that cannot be read leaves its lines empty.
void addSourceText(Report &report,
                   const std::map<std::string, std::string_view> &texts = {});

/// The bytes themselves or, if they start with UTF-16's byte order mark, their
/// text in UTF-8, which `storage` then holds. Nothing if that is not valid.
std::optional<std::string_view> toUtf8(std::string_view bytes,
                                       std::string &storage);

/// Reads the bytes of a CSV file: UTF-8, or UTF-16 with a byte order mark.
std::variant<solver::Table, solver::CsvError>
readCsvFile(std::string_view contents);

/// A regular file is replaced whole or not at all. "-" is the standard output.
std::error_code writeFile(const std::string &path, std::string_view text);

} // namespace smem::report

#endif // SMEM_REPORT_FILES_H

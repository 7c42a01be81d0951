//===- Header.h - Find the columns of a table -------------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_CSV_HEADER_H
#define SMEM_LIB_SOLVER_CSV_HEADER_H

#include "Csv/Records.h"

#include <array>

namespace smem::solver {

/// The first four are required.
enum class Column : uint8_t {
  Id,
  Lower,
  Upper,
  Size,
  Alignment,
  Offset,
  Hint,
  Gaps,
  Conflicts,
  SameOffset,
};
constexpr size_t kNumColumns = 10;

struct Header {
  char delimiter = ',';
  /// How many records there are up to and including this one.
  size_t numRecords = 0;
  /// Without empty ones at the end.
  size_t numFields = 0;
  /// The field of each column.
  std::array<std::optional<size_t>, kNumColumns> fields;
  /// Whether the ends of lifetimes and of gaps belong to them.
  bool isInclusive = false;
};

/// Whether the text is a lower-case name in any case, perhaps with spaces or
/// hyphens for its underscores.
bool isTyped(std::string_view text, std::string_view name);

/// Finds the header below any titles, and with it the delimiter.
std::variant<Header, CsvError> findHeader(std::string_view text);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_CSV_HEADER_H

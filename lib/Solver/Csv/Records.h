//===- Records.h - Split text into records and fields -----------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_CSV_RECORDS_H
#define SMEM_LIB_SOLVER_CSV_RECORDS_H

#include "smem/Solver/Csv.h"

#include <deque>

namespace smem::solver {

struct Field {
  /// Without quotes, and without the spaces around it.
  std::string_view text;
  size_t line;
  size_t column;

  CsvError fail(std::string message) const {
    return {line, column, std::move(message)};
  }
};

/// Reads RFC 4180 with any delimiter and any line ending.
class Records {
public:
  Records(std::string_view text, char delimiter);

  /// Moves to the next record that is not all blank. Returns false at the end,
  /// and after an error.
  bool next();
  /// The texts last as long as this reader.
  const std::vector<Field> &getFields() const { return fields; }
  const std::optional<CsvError> &getError() const { return error; }

private:
  bool isAtEndOfField() const;
  size_t getBlankWidth(size_t at) const;
  void skipBlanks();
  bool skipLineBreak();
  std::string_view trim(size_t begin, size_t end) const;
  void readField();
  void readQuoted(Field &field);

  std::string_view text;
  char delimiter;
  size_t position = 0;
  size_t line = 1;
  size_t lineStart = 0;
  std::vector<Field> fields;
  std::deque<std::string> unescaped;
  std::optional<CsvError> error;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_CSV_RECORDS_H

//===- Csv.h - Problems and solutions in MiniMalloc's format ----*- C++ -*-===//
//
// docs/solver.md describes the format.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_SOLVER_CSV_H
#define SMEM_SOLVER_CSV_H

#include "smem/Solver/Problem.h"

#include <string>
#include <string_view>
#include <variant>

namespace smem::solver {

/// What a file says of a buffer beyond the problem.
struct Row {
  std::string id;
  /// Its `lower` and `upper`, which may enclose gaps at either end.
  Interval span;
  /// From 1. It is 0 for a row that was not read.
  size_t line = 0;
};

/// A problem without a capacity, and a row for each of its buffers.
struct Table {
  Problem problem;
  std::vector<Row> rows;
};

struct CsvError {
  /// Both from 1. The column counts bytes.
  size_t line;
  size_t column;
  std::string message;
};

constexpr size_t kMaxCsvRows = size_t{1} << 23;

/// Checks each row on its own; `checkProblem` checks them against each other.
std::variant<Table, CsvError> readCsv(std::string_view text);

/// Names the buffers of a problem. The ids must differ, and have no spaces.
Table makeTable(Problem problem, std::vector<std::string> ids);

/// The `offset` column has the pins.
std::string writeCsv(const Table &table);
/// The `offset` column has the placement.
std::string writeCsv(const Table &table, const std::vector<int64_t> &offsets);

/// Puts text from a file between quotes for a message, cut short and without
/// the characters that would steer a terminal.
std::string quote(std::string_view text);

} // namespace smem::solver

#endif // SMEM_SOLVER_CSV_H

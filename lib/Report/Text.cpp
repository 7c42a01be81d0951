//===- Text.cpp - A report for a terminal ---------------------------------===//

#include "Forms.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Unicode.h"

#include <map>

using namespace smem;
using namespace smem::report;

using llvm::StringRef;

/// Spells out the characters that would steer a terminal or break a row.
static std::string makePrintable(StringRef text) {
  std::string valid = toUtf8(text);
  std::string result;
  for (StringRef rest = valid; !rest.empty();) {
    StringRef character = rest.take_front(llvm::getNumBytesForUTF8(rest[0]));
    rest = rest.drop_front(character.size());
    if (llvm::sys::unicode::columnWidthUTF8(character) >= 0)
      result += character;
    else
      for (char byte : character)
        result += "\\" + llvm::toHex(StringRef(&byte, 1));
  }
  return result;
}

namespace {

class Table {
public:
  /// One letter for each column: `l` aligns it left, and `r` right.
  explicit Table(StringRef alignments)
      : alignments(alignments), widths(alignments.size()) {}

  void add(std::vector<std::string> cells) {
    for (auto [cell, width] : llvm::zip(cells, widths)) {
      cell = makePrintable(cell);
      // One long cell shifts its own row alone.
      if (getWidth(cell) <= kMaxWidth)
        width = std::max(width, getWidth(cell));
    }
    rows.push_back(std::move(cells));
  }

  void print(llvm::raw_ostream &out) const {
    for (const std::vector<std::string> &cells : rows) {
      std::string line;
      for (auto [cell, width, side] : llvm::zip(cells, widths, alignments)) {
        std::string fill(std::max(width - getWidth(cell), 0), ' ');
        line += "  " + (side == 'l' ? cell + fill : fill + cell);
      }
      out << StringRef(line).rtrim(' ') << "\n";
    }
  }

private:
  static constexpr int kMaxWidth = 40;
  static int getWidth(StringRef cell) {
    return llvm::sys::unicode::columnWidthUTF8(cell);
  }

  StringRef alignments;
  std::vector<int> widths;
  std::vector<std::vector<std::string>> rows;
};

} // namespace

/// Steps are named by the first and the last, and times as the problem has
/// them.
static std::string formatLifetime(const Buffer &buffer) {
  constexpr size_t kMaxShown = 4;
  auto format = [&](solver::Interval time) -> std::string {
    if (buffer.kind == Kind::Row)
      return llvm::formatv("[{0}, {1})", time.lower, time.upper);
    if (time.upper - time.lower > 1)
      return llvm::formatv("{0}-{1}", time.lower, time.upper - 1);
    return std::to_string(time.lower);
  };
  std::map<int64_t, std::string> byTime;
  for (solver::Interval time : buffer.lifetime)
    byTime[time.lower] = format(time);
  for (auto [time, bytes] : buffer.windows)
    byTime[time.lower] =
        llvm::formatv("{0}@{1}:{2}", format(time), bytes.begin, bytes.end);
  auto parts = llvm::to_vector(llvm::make_second_range(byTime));
  if (parts.size() > kMaxShown) {
    parts.erase(parts.begin() + kMaxShown - 1, parts.end() - 1);
    parts[kMaxShown - 2] = "...";
  }
  return parts.empty() ? "-" : llvm::join(parts, " ");
}

static std::string formatOffset(const Buffer &buffer) {
  std::string offset = std::to_string(buffer.offset);
  if (buffer.half == solver::Half::Both)
    return offset;
  return getName(buffer.half) + (" half, " + offset);
}

static void printBuffers(const Arena &arena, bool isTensorMemory,
                         llvm::raw_ostream &out) {
  Table table("llrrllll");
  table.add({isTensorMemory ? "tensor memory" : "buffer", "kind",
             isTensorMemory ? "columns" : "size", "offset", "lifetime", "peak",
             "at", arena.op.empty() ? "" : "kept alive by"});
  for (auto [index, buffer] : llvm::enumerate(arena.buffers)) {
    auto getReason = [&, &buffer = buffer](size_t number) {
      return number < buffer.reasons.size()
                 ? explain(arena, buffer.reasons[number])
                 : "";
    };
    table.add(
        {getLabel(arena, index),
         buffer.purpose.empty() ? getName(buffer.kind).str() : buffer.purpose,
         std::to_string(buffer.size), formatOffset(buffer),
         formatLifetime(buffer), buffer.isLiveAtPeak ? "*" : "",
         getPlace(buffer.location), getReason(0)});
    for (size_t number = 1; number < buffer.reasons.size(); ++number)
      table.add({"", "", "", "", "", "", "", "and " + getReason(number)});
  }
  out << "\n";
  table.print(out);
}

static void printMoves(const Arena &arena, const Assignment &assignment,
                       llvm::raw_ostream &out) {
  Table table("lrll");
  table.add({"assigned", "size", "at", "memory, by step"});
  for (const Assigned &buffer : assignment.buffers)
    table.add({getLabel(buffer),
               buffer.size ? std::to_string(*buffer.size) : "?",
               getPlace(buffer.location), explain(arena, buffer)});
  out << "\n";
  table.print(out);
}

static void printArena(const Arena &arena, bool isCallee,
                       llvm::raw_ostream &out) {
  std::string place = getPlace(arena.location);
  out << makePrintable(getTitle(arena, isCallee) +
                       (place.empty() ? "" : " at " + place))
      << "\n";
  Table figures("ll");
  for (auto &[heading, text] : summarize(arena, isCallee))
    figures.add({heading, text});
  figures.print(out);
  if (!arena.buffers.empty())
    printBuffers(arena, /*isTensorMemory=*/false, out);
  if (arena.assignment)
    printMoves(arena, *arena.assignment, out);

  std::string caveat = qualifySavings(arena);
  if (!arena.savings.empty() || !caveat.empty())
    out << "\n";
  for (const Saving &saving : arena.savings)
    out << "  " << makePrintable(explain(arena, saving)) << "\n";
  if (!caveat.empty())
    out << "  " << caveat << "\n";
  for (const Arena &tensor : arena.tensorMemory)
    if (!tensor.buffers.empty())
      printBuffers(tensor, /*isTensorMemory=*/true, out);
}

void report::writeText(const Report &report, llvm::raw_ostream &out) {
  if (report.kernels.empty())
    out << "no kernels\n";
  llvm::ListSeparator gap("\n");
  for (const Arena &kernel : report.kernels)
    printArena(kernel, /*isCallee=*/false, out << gap);
  for (const Arena &callee : report.callees)
    printArena(callee, /*isCallee=*/true, out << gap);
}

//===- Reader.cpp - Read a problem from CSV -------------------------------===//

#include "Csv/Header.h"
#include "Support.h"
#include "smem/Solver/Csv.h"

#include <charconv>
#include <unordered_map>

using namespace smem::solver;
using std::to_string;

/// Visits the parts of a field between its spaces.
template <typename Fn>
static void forEachWord(const Field &field, Fn visit) {
  constexpr std::string_view kSpaces = " \t\r\n";
  size_t end = 0;
  for (size_t begin = field.text.find_first_not_of(kSpaces);
       begin != std::string_view::npos;
       begin = field.text.find_first_not_of(kSpaces, end)) {
    end = field.text.find_first_of(kSpaces, begin);
    visit(Field{field.text.substr(begin, end - begin), field.line,
                field.column + begin});
  }
}

/// Takes an integer from the front of the text.
static std::errc takeInteger(std::string_view &text, int64_t &value) {
  const char *first = text.data();
  auto [rest, status] = std::from_chars(first, first + text.size(), value);
  text.remove_prefix(rest - first);
  return status;
}

static bool take(std::string_view &text, char expected) {
  bool isThere = !text.empty() && text.front() == expected;
  text.remove_prefix(isThere);
  return isThere;
}

/// Rewrites 8.0 or 4.096e+03, as data frames and NumPy save integers, in plain
/// digits. Leaves alone 8.000, which may be eight thousand, and 1.05E+06, which
/// a spreadsheet may have rounded.
static std::string expandNumber(std::string_view text) {
  size_t mark = std::min(text.find_first_of("eE"), text.size());
  size_t point = std::min(text.find('.'), mark);
  std::string_view fraction = text.substr(point, mark - point);
  take(fraction, '.');
  std::string_view rest = text.substr(std::min(mark + 1, text.size()));
  take(rest, '+');
  int64_t exponent = 0;
  bool isExact =
      mark == text.size()
          ? fraction.size() != 3
          : takeInteger(rest, exponent) == std::errc() && rest.empty();
  if (!isExact || static_cast<uint64_t>(exponent) > fraction.size() ||
      fraction.find_first_not_of('0', exponent) != std::string_view::npos)
    return std::string(text);
  return std::string(text.substr(0, point))
      .append(fraction.substr(0, exponent));
}

static std::errc parseInteger(std::string_view text, int64_t &value) {
  if (take(text, '+') && take(text, '-'))
    return std::errc::invalid_argument;
  std::errc status = takeInteger(text, value);
  return text.empty() ? status : std::errc::invalid_argument;
}

namespace {
/// Keeps the first error, and reads no row after it.
class Reader {
public:
  Reader(std::string_view text, const Header &header)
      : header(header), records(text, header.delimiter) {
    for (size_t i = 0; i < header.numRecords; ++i)
      records.next();
  }

  std::variant<Table, CsvError> read() {
    while (!error && records.next())
      if (checkWidth())
        readRow();
    if (!error)
      error = records.getError();
    if (!error)
      checkForTotals();
    if (!error)
      resolveReferences();
    if (error)
      return std::move(*error);
    return std::move(table);
  }

private:
  struct Gap {
    Field word;
    Window window;
  };
  struct Reference {
    unsigned from;
    Field id;
    bool isConflict;
  };

  void fail(const Field &field, std::string message) {
    if (!error)
      error = field.fail(std::move(message));
  }

  bool checkWidth() {
    const std::vector<Field> &fields = records.getFields();
    if (table.rows.size() == kMaxCsvRows)
      fail(fields.front(),
           "a problem may have at most " + to_string(kMaxCsvRows) + " buffers");
    auto describe = [&] {
      return "this row has " + to_string(fields.size()) +
             (fields.size() == 1 ? " field" : " fields") +
             ", but the header has " + to_string(header.numFields);
    };
    if (fields.size() < header.numFields)
      fail(fields.back(), describe());
    for (size_t i = header.numFields; i < fields.size(); ++i)
      if (!fields[i].text.empty())
        fail(fields[i], describe());
    return !error;
  }

  /// Empty if there is no such column.
  Field get(Column column) const {
    std::optional<size_t> index = header.fields[static_cast<size_t>(column)];
    return index ? records.getFields()[*index] : Field{};
  }

  std::optional<int64_t> readOptional(Column column, const char *name,
                                      int64_t least = -kInfinity - 1) {
    Field field = get(column);
    if (field.text.empty())
      return std::nullopt;
    int64_t value = 0;
    std::errc status = parseInteger(field.text, value);
    if (status == std::errc::invalid_argument)
      status = parseInteger(expandNumber(field.text), value);
    auto describe = [&] { return name + (" " + quote(field.text)); };
    if (status == std::errc::result_out_of_range)
      fail(field, describe() + " does not fit in 64 bits");
    else if (status != std::errc())
      fail(field, describe() + " is not an integer; write all its digits, with "
                               "no separator or unit");
    else if (value < least)
      fail(field, describe() + " is below " + to_string(least));
    return value;
  }

  int64_t readRequired(Column column, const char *name,
                       int64_t least = -kInfinity - 1) {
    std::optional<int64_t> value = readOptional(column, name, least);
    if (!value)
      fail(get(column), name + std::string(" is missing"));
    return value.value_or(0);
  }

  int64_t makeExclusive(int64_t end, const Field &field) {
    if (header.isInclusive && end == kInfinity)
      fail(field,
           "the time after " + to_string(end) + " does not fit in 64 bits");
    return error ? end : end + header.isInclusive;
  }

  Gap readGap(const Field &word, Interval span, int64_t size) {
    Gap gap = {word, {}};
    auto &[time, bytes] = gap.window;
    std::string_view rest = word.text;
    auto takePair = [&](int64_t &first, char separator, int64_t &second) {
      return takeInteger(rest, first) == std::errc() && take(rest, separator) &&
             takeInteger(rest, second) == std::errc();
    };
    auto describe = [&] { return "the gap " + quote(word.text); };
    if (!takePair(time.lower, '-', time.upper) ||
        (take(rest, '@') && !takePair(bytes.begin, ':', bytes.end)) ||
        !rest.empty())
      fail(word, describe() + " is not of the form 2-5 or 2-5@0:16");
    time.upper = makeExclusive(time.upper, word);
    if (time.lower > time.upper)
      fail(word, describe() + " ends before it starts");
    if (time.lower < span.lower || time.upper > span.upper)
      fail(word, describe() + " is not within the lifetime");
    if (bytes.begin < 0 || bytes.begin > bytes.end || bytes.end > size)
      fail(word, describe() + " has a window that is not within the " +
                     to_string(size) + " bytes of the buffer");
    return gap;
  }

  void readLifetime(Interval span, Buffer &buffer) {
    gaps.clear();
    forEachWord(get(Column::Gaps), [&](const Field &word) {
      Gap gap = readGap(word, span, buffer.size);
      if (gap.window.time.lower < gap.window.time.upper)
        gaps.push_back(gap);
    });
    std::sort(gaps.begin(), gaps.end(), [](const Gap &a, const Gap &b) {
      return std::pair(a.window.time.lower, a.word.column) <
             std::pair(b.window.time.lower, b.word.column);
    });
    int64_t time = span.lower;
    for (const auto &[word, window] : gaps) {
      if (window.time.lower < time)
        fail(word, "the gap " + quote(word.text) + " overlaps another");
      if (time < window.time.lower)
        buffer.lifetime.push_back({time, window.time.lower});
      if (window.bytes.begin < window.bytes.end)
        buffer.windows.push_back(window);
      time = window.time.upper;
    }
    if (time < span.upper)
      buffer.lifetime.push_back({time, span.upper});
  }

  void readRow() {
    unsigned index = table.rows.size();
    Row &row = table.rows.emplace_back();
    row.id = get(Column::Id).text;
    row.line = records.getFields().front().line;
    row.span.lower = readRequired(Column::Lower, "the start");
    row.span.upper = makeExclusive(readRequired(Column::Upper, "the end"),
                                   get(Column::Upper));
    if (row.span.upper < row.span.lower)
      fail(get(Column::Upper),
           "the lifetime ends at " + quote(get(Column::Upper).text) +
               ", before it starts at " + quote(get(Column::Lower).text));

    Buffer &buffer = table.problem.buffers.emplace_back();
    buffer.size = readRequired(Column::Size, "the size", 0);
    buffer.alignment =
        readOptional(Column::Alignment, "the alignment", 1).value_or(1);
    buffer.pinnedOffset = readOptional(Column::Offset, "the offset", 0);
    if (int64_t hint = readOptional(Column::Hint, "the hint").value_or(-1);
        hint >= 0)
      buffer.hint = hint;
    readLifetime(row.span, buffer);
    for (Column column : {Column::Conflicts, Column::SameOffset})
      forEachWord(get(column), [&](const Field &id) {
        references.push_back({index, id, column == Column::Conflicts});
      });
  }

  /// A spreadsheet's last row would pass for one more buffer.
  void checkForTotals() {
    const std::vector<Buffer> &buffers = table.problem.buffers;
    if (buffers.size() < 3)
      return;
    int64_t sum = 0;
    for (size_t i = 0; i + 1 < buffers.size(); ++i)
      sum = addSaturating(sum, buffers[i].size);
    const Row &last = table.rows.back();
    if (sum == buffers.back().size &&
        (isTyped(last.id, "total") || isTyped(last.id, "totals") ||
         isTyped(last.id, "sum")))
      error = CsvError{last.line, 1,
                       "this row holds the total of the others; remove it, or "
                       "give it another id if it is a buffer"};
  }

  /// Ids may repeat as long as nothing refers to them.
  void resolveReferences() {
    constexpr unsigned kAmbiguous = ~0U;
    std::unordered_map<std::string_view, unsigned> indices;
    for (unsigned i = 0; !references.empty() && i < table.rows.size(); ++i)
      if (auto [entry, isNew] = indices.emplace(table.rows[i].id, i); !isNew)
        entry->second = kAmbiguous;
    for (const auto &[from, id, isConflict] : references) {
      auto found = indices.find(id.text);
      if (found == indices.end())
        return fail(id, "no buffer has the id " + quote(id.text));
      if (found->second == kAmbiguous)
        return fail(id, "several buffers have the id " + quote(id.text));
      if (isConflict && found->second == from)
        return fail(id, "a buffer cannot conflict with itself");
      (isConflict ? table.problem.conflicts : table.problem.sameOffset)
          .emplace_back(from, found->second);
    }
  }

  const Header &header;
  Records records;
  Table table;
  std::vector<Gap> gaps;
  std::vector<Reference> references;
  std::optional<CsvError> error;
};
} // namespace

std::variant<Table, CsvError> smem::solver::readCsv(std::string_view text) {
  if (size_t at = text.find('\0'); at != std::string_view::npos) {
    std::string_view before = text.substr(0, at);
    return CsvError{
        static_cast<size_t>(std::count(before.begin(), before.end(), '\n') + 1),
        at - before.rfind('\n'),
        "a zero byte shows that this is not text; save it as CSV in UTF-8"};
  }
  std::variant<Header, CsvError> header = findHeader(text);
  if (auto *error = std::get_if<CsvError>(&header))
    return std::move(*error);
  return Reader(text, std::get<Header>(header)).read();
}

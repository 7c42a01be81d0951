//===- Header.cpp - Find the columns of a table ---------------------------===//

#include "Csv/Header.h"

#include <algorithm>

using namespace smem::solver;

namespace {
struct Name {
  std::string_view text;
  Column column;
};

/// A record that might be the header, and what is wrong with it if it is.
struct Attempt {
  Header header;
  size_t numRequired = 0;
  std::optional<CsvError> error;
};
} // namespace

static constexpr size_t kNumRequired = 4;
static constexpr size_t kMaxTitles = 20;

/// The usual names of the required columns come first.
static constexpr std::array kNames = {
    Name{"id", Column::Id},
    Name{"lower", Column::Lower},
    Name{"upper", Column::Upper},
    Name{"size", Column::Size},
    Name{"buffer", Column::Id},
    Name{"buffer_id", Column::Id},
    Name{"start", Column::Lower},
    Name{"begin", Column::Lower},
    Name{"end", Column::Upper},
    Name{"alignment", Column::Alignment},
    Name{"offset", Column::Offset},
    Name{"hint", Column::Hint},
    Name{"gaps", Column::Gaps},
    Name{"conflicts", Column::Conflicts},
    Name{"same_offset", Column::SameOffset},
};

bool smem::solver::isTyped(std::string_view text, std::string_view name) {
  auto isSame = [](char typed, char expected) {
    if (expected == '_')
      return typed == '_' || typed == ' ' || typed == '-';
    return typed == expected || typed == expected - 'a' + 'A';
  };
  return std::equal(text.begin(), text.end(), name.begin(), name.end(), isSame);
}

static const Name *findName(std::string_view text) {
  for (const Name &name : kNames)
    if (isTyped(text, name.text))
      return &name;
  return nullptr;
}

static Attempt readHeader(const std::vector<Field> &fields) {
  Attempt attempt;
  Header &header = attempt.header;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i].text.empty())
      header.numFields = i + 1;
    const Name *name = findName(fields[i].text);
    if (!name)
      continue;
    std::optional<size_t> &field =
        header.fields[static_cast<size_t>(name->column)];
    if (field && !attempt.error)
      attempt.error = fields[i].fail("the column " + quote(fields[i].text) +
                                     " says the same as the column " +
                                     quote(fields[*field].text));
    field = i;
    header.isInclusive |= name->text == "end";
  }
  std::string missing;
  for (size_t i = 0; i < kNumRequired; ++i) {
    if (header.fields[i])
      ++attempt.numRequired;
    else
      missing += (missing.empty() ? "" : ", ") + quote(kNames[i].text);
  }
  if (!missing.empty())
    attempt.error = fields.front().fail("the header lacks " + missing +
                                        "; it needs the columns id, lower, "
                                        "upper and size, separated by commas, "
                                        "semicolons or tabs");
  return attempt;
}

/// Whether a record has a buffer's three numbers, and so cannot be a title.
static bool isData(const std::vector<Field> &fields) {
  return std::count_if(fields.begin(), fields.end(), [](const Field &field) {
           return !field.text.empty() &&
                  field.text.find_first_not_of("-0123456789") ==
                      std::string_view::npos;
         }) >= 3;
}

std::variant<Header, CsvError> smem::solver::findHeader(std::string_view text) {
  std::optional<Attempt> best;
  std::optional<CsvError> unreadable;
  for (char delimiter : {',', ';', '\t'}) {
    Records records(text, delimiter);
    std::optional<Field> data;
    for (size_t i = 0; i <= kMaxTitles && records.next(); ++i) {
      Attempt attempt = readHeader(records.getFields());
      attempt.header.delimiter = delimiter;
      attempt.header.numRecords = i + 1;
      if (!attempt.error && data)
        attempt.error = data->fail("this row comes before the header");
      if (!attempt.error)
        return attempt.header;
      if (!best || attempt.numRequired > best->numRequired)
        best = std::move(attempt);
      if (!data && isData(records.getFields()))
        data = records.getFields().front();
    }
    if (!unreadable)
      unreadable = records.getError();
  }
  if (unreadable && (!best || best->numRequired == 0))
    return *unreadable;
  if (best && best->error)
    return *best->error;
  return CsvError{1, 1,
                  "the input is empty; it needs a header with the columns id, "
                  "lower, upper and size"};
}

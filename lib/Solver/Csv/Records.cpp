//===- Records.cpp - Split text into records and fields -------------------===//

#include "Csv/Records.h"

#include <algorithm>

using namespace smem::solver;

static constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
static constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

Records::Records(std::string_view text, char delimiter)
    : text(text), delimiter(delimiter) {
  if (text.substr(0, kByteOrderMark.size()) == kByteOrderMark)
    position = lineStart = kByteOrderMark.size();
}

bool Records::isAtEndOfField() const {
  return position == text.size() || text[position] == delimiter ||
         text[position] == '\n' || text[position] == '\r';
}

/// The bytes of the blank at a position, or 0 if there is none.
size_t Records::getBlankWidth(size_t at) const {
  if (at == text.size() || text[at] == delimiter)
    return 0;
  if (text[at] == ' ' || text[at] == '\t')
    return 1;
  return text[at] == kNoBreakSpace[0] && text.substr(at, 2) == kNoBreakSpace
             ? 2
             : 0;
}

void Records::skipBlanks() {
  while (size_t width = getBlankWidth(position))
    position += width;
}

bool Records::skipLineBreak() {
  size_t before = position;
  for (char expected : {'\r', '\n'})
    position += position < text.size() && text[position] == expected;
  if (position == before)
    return false;
  ++line;
  lineStart = position;
  return true;
}

std::string_view Records::trim(size_t begin, size_t end) const {
  while (begin < end && getBlankWidth(begin) > 0)
    begin += getBlankWidth(begin);
  while (begin < end && (getBlankWidth(end - 1) == 1 ||
                         (end - begin >= 2 && getBlankWidth(end - 2) == 2)))
    end -= getBlankWidth(end - 1) == 1 ? 1 : 2;
  return text.substr(begin, end - begin);
}

void Records::readQuoted(Field &field) {
  size_t begin = ++position;
  while (text.substr(position, 1) != "\"" ||
         text.substr(position, 2) == "\"\"") {
    if (position == text.size()) {
      error = field.fail("this quote is never closed");
      return;
    }
    if (!skipLineBreak())
      position += text[position] == '"' ? 2 : 1;
  }
  field.text = trim(begin, position++);
  if (field.text.find('"') != std::string_view::npos) {
    std::string &own = unescaped.emplace_back();
    for (size_t i = 0; i < field.text.size(); i += field.text[i] == '"' ? 2 : 1)
      own += field.text[i];
    field.text = own;
  }
  skipBlanks();
  if (!isAtEndOfField())
    error = CsvError{line, position - lineStart + 1,
                     "text follows a closing quote; write a quote within a "
                     "field as two"};
}

void Records::readField() {
  skipBlanks();
  Field &field = fields.emplace_back(Field{{}, line, position - lineStart + 1});
  if (position < text.size() && text[position] == '"') {
    readQuoted(field);
    return;
  }
  size_t begin = position;
  while (!isAtEndOfField())
    ++position;
  field.text = trim(begin, position);
}

bool Records::next() {
  while (position < text.size() && !error) {
    fields.clear();
    readField();
    while (!error && !skipLineBreak() && position < text.size()) {
      ++position;
      readField();
    }
    if (!error && std::any_of(fields.begin(), fields.end(),
                              [](const Field &f) { return !f.text.empty(); }))
      return true;
  }
  return false;
}

std::string smem::solver::quote(std::string_view text) {
  constexpr size_t kMaxBytes = 60;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string quoted = "'";
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    bool isInCharacter = (byte & 0xC0) == 0x80;
    if (i >= kMaxBytes + (isInCharacter ? 3 : 0))
      return quoted + "...'";
    if (byte < 0x20 || byte == 0x7F)
      quoted += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    else
      quoted += text[i];
  }
  return quoted + "'";
}

//===- Writer.cpp - Write a problem or a solution as CSV ------------------===//

#include "Support.h"
#include "smem/Solver/Csv.h"

#include <functional>

using namespace smem::solver;
using std::to_string;

Table smem::solver::makeTable(Problem problem, std::vector<std::string> ids) {
  Table table;
  for (size_t i = 0; i < ids.size(); ++i) {
    const Buffer &buffer = problem.buffers[i];
    std::optional<Interval> span;
    if (!buffer.lifetime.empty())
      span = getHull(buffer);
    for (auto [time, bytes] : buffer.windows)
      span = {std::min(span.value_or(time).lower, time.lower),
              std::max(span.value_or(time).upper, time.upper)};
    table.rows.push_back({std::move(ids[i]), span.value_or(Interval())});
  }
  table.problem = std::move(problem);
  table.problem.capacity.reset();
  return table;
}

static void appendWord(std::string &words, const std::string &word) {
  words += words.empty() ? word : " " + word;
}

static std::string getGaps(const Buffer &buffer, Interval span) {
  std::string gaps;
  auto describe = [](int64_t lower, int64_t upper) {
    return to_string(lower) + "-" + to_string(upper);
  };
  int64_t time = span.lower;
  auto window = buffer.windows.begin();
  auto addGapsUntil = [&](int64_t end) {
    for (; window != buffer.windows.end() && window->time.lower < end;
         ++window) {
      if (time < window->time.lower)
        appendWord(gaps, describe(time, window->time.lower));
      time = window->time.upper;
      appendWord(gaps, describe(window->time.lower, time) + "@" +
                           to_string(window->bytes.begin) + ":" +
                           to_string(window->bytes.end));
    }
    if (time < end)
      appendWord(gaps, describe(time, end));
  };
  for (Interval interval : buffer.lifetime) {
    addGapsUntil(interval.lower);
    time = interval.upper;
  }
  addGapsUntil(span.upper);
  return gaps;
}

/// For each buffer, the ids of the second buffers of its pairs.
static std::vector<std::string> getPartners(const Table &table,
                                            std::vector<BufferPair> pairs) {
  std::vector<std::string> partners(pairs.empty() ? 0 : table.rows.size());
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  for (auto [first, second] : pairs)
    appendWord(partners[first], table.rows[second].id);
  return partners;
}

static void appendField(std::string &text, const std::string &field) {
  if (field.find_first_of(",\"\r\n") == std::string::npos) {
    text += field;
    return;
  }
  text += '"';
  for (char c : field)
    text.append(c == '"' ? 2 : 1, c);
  text += '"';
}

/// Has MiniMalloc's columns in its order, each only if some buffer needs it.
static std::string write(const Table &table, const Offsets *offsets) {
  struct Column {
    const char *name;
    bool isNeeded;
    std::function<std::string(size_t)> get;
  };
  const std::vector<Row> &rows = table.rows;
  const std::vector<Buffer> &buffers = table.problem.buffers;
  auto any = [&](auto holds) {
    for (size_t i = 0; i < rows.size(); ++i)
      if (holds(i))
        return true;
    return false;
  };
  auto gaps = [&](size_t i) { return getGaps(buffers[i], rows[i].span); };
  std::vector<std::string> conflicts =
      getPartners(table, table.problem.conflicts);
  std::vector<std::string> ties = getPartners(table, table.problem.sameOffset);
  std::vector<Column> columns = {
      {"id", true, [&](size_t i) { return rows[i].id; }},
      {"lower", true, [&](size_t i) { return to_string(rows[i].span.lower); }},
      {"upper", true, [&](size_t i) { return to_string(rows[i].span.upper); }},
      {"size", true, [&](size_t i) { return to_string(buffers[i].size); }},
      {"alignment", any([&](size_t i) { return buffers[i].alignment != 1; }),
       [&](size_t i) { return to_string(buffers[i].alignment); }},
      {"hint", any([&](size_t i) { return buffers[i].hint.has_value(); }),
       [&](size_t i) { return to_string(buffers[i].hint.value_or(-1)); }},
      {"gaps", any([&](size_t i) { return !gaps(i).empty(); }), gaps},
      {"conflicts", !conflicts.empty(), [&](size_t i) { return conflicts[i]; }},
      {"same_offset", !ties.empty(), [&](size_t i) { return ties[i]; }},
      {"offset",
       offsets || any([&](size_t i) { return buffers[i].pinnedOffset; }),
       [&](size_t i) {
         std::optional<int64_t> offset =
             offsets ? (*offsets)[i] : buffers[i].pinnedOffset;
         return offset ? to_string(*offset) : "";
       }},
  };

  std::string text;
  auto appendRecord = [&](auto getField) {
    for (const Column &column : columns) {
      if (column.isNeeded) {
        appendField(text, getField(column));
        text += ',';
      }
    }
    text.back() = '\n';
  };
  appendRecord([](const Column &column) { return column.name; });
  for (size_t i = 0; i < rows.size(); ++i)
    appendRecord([i](const Column &column) { return column.get(i); });
  return text;
}

std::string smem::solver::writeCsv(const Table &table) {
  return write(table, nullptr);
}

std::string smem::solver::writeCsv(const Table &table, const Offsets &offsets) {
  return write(table, &offsets);
}

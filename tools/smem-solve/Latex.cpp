//===- Latex.cpp - Draw a placement in TikZ -------------------------------===//

#include "Latex.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace smem::solver;

static std::string escape(StringRef text) {
  std::string escaped;
  for (unsigned char c : text) {
    if (StringRef(R"(#$%&\^_{}~<>|")").contains(static_cast<char>(c)))
      escaped += "\\symbol{" + std::to_string(c) + "}";
    else
      escaped += c < ' ' ? ' ' : static_cast<char>(c);
  }
  return escaped;
}

std::string smem::tool::drawInLatex(const Table &table,
                                    const std::vector<int64_t> &offsets,
                                    int64_t height) {
  constexpr double kWidthCm = 16;
  constexpr double kHeightCm = 9;
  Interval all = table.rows.empty() ? Interval() : table.rows.front().span;
  for (const Row &row : table.rows)
    all = {std::min(all.lower, row.span.lower),
           std::max(all.upper, row.span.upper)};
  auto getPoint = [&](int64_t time, int64_t offset) {
    auto getShare = [](int64_t value, int64_t from, int64_t to) {
      auto since = [&](int64_t end) {
        return static_cast<double>(static_cast<uint64_t>(end) - from);
      };
      return since(value) / std::max(since(to), 1.0);
    };
    return formatv("({0:f3},{1:f3})",
                   kWidthCm * getShare(time, all.lower, all.upper),
                   kHeightCm * getShare(offset, 0, height))
        .str();
  };

  std::string text = "\\documentclass[tikz]{standalone}\n"
                     "\\begin{document}\n"
                     "\\begin{tikzpicture}[font=\\tiny\\ttfamily]\n";
  for (size_t i = 0; i < offsets.size(); ++i) {
    const Buffer &buffer = table.problem.buffers[i];
    auto draw = [&](Interval time, ByteRange bytes) {
      text += "\\draw[fill=black!15] " +
              getPoint(time.lower, offsets[i] + bytes.begin) + " rectangle " +
              getPoint(time.upper, offsets[i] + bytes.end) + " node[midway] {" +
              escape(table.rows[i].id) + "};\n";
    };
    for (Interval time : buffer.lifetime)
      draw(time, {0, buffer.size});
    for (const Window &window : buffer.windows)
      draw(window.time, window.bytes);
  }
  return text + "\\draw[thick] (0,0) rectangle " + getPoint(all.upper, height) +
         ";\n\\end{tikzpicture}\n\\end{document}\n";
}

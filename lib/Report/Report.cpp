//===- Report.cpp - Where the memory went ---------------------------------===//

#include "Forms.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace smem;
using namespace smem::report;

int64_t Arena::getUnplannedBytes() const {
  int64_t sum = 0;
  for (const Unplanned &memory : unplanned)
    sum += memory.bytes;
  return sum;
}

int64_t Arena::getPeakBytes() const {
  int64_t sum = 0;
  for (const Buffer &buffer : buffers)
    sum += buffer.getPeakBytes();
  return sum;
}

int64_t Arena::getPadding() const {
  std::vector<std::pair<int64_t, int64_t>> extents;
  extents.reserve(buffers.size());
  for (const Buffer &buffer : buffers)
    extents.emplace_back(buffer.offset, buffer.offset + buffer.size);
  llvm::sort(extents);
  int64_t padding = bytes;
  int64_t reached = 0;
  for (auto [begin, end] : extents) {
    padding -= std::max<int64_t>(end - std::max(begin, reached), 0);
    reached = std::max(reached, end);
  }
  return padding;
}

bool Arena::fits() const {
  return isWithinLimit() &&
         llvm::all_of(tensorMemory, std::mem_fn(&Arena::fits));
}

bool Report::fits() const {
  return llvm::all_of(kernels, [](const Arena &arena) { return arena.fits(); });
}

std::optional<Format> report::parseFormat(std::string_view name) {
  return llvm::StringSwitch<std::optional<Format>>(name)
      .Case("text", Format::Text)
      .Case("json", Format::Json)
      .Case("html", Format::Html)
      .Default(std::nullopt);
}

std::optional<Format> report::guessFormat(std::string_view path) {
  return llvm::StringSwitch<std::optional<Format>>(path)
      .EndsWithLower(".txt", Format::Text)
      .EndsWithLower(".json", Format::Json)
      .EndsWithLower(".html", Format::Html)
      .EndsWithLower(".htm", Format::Html)
      .Default(std::nullopt);
}

std::string report::render(const Report &report, Format format) {
  std::string text;
  llvm::raw_string_ostream out(text);
  if (format == Format::Text)
    writeText(report, out);
  else if (format == Format::Json)
    writeJson(report, out);
  else
    writeHtml(report, out);
  return text;
}

//===- SourceText.cpp - Quote source lines, and name buffers --------------===//

#include "smem/Report/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace smem;
using namespace smem::report;
namespace fs = llvm::sys::fs;

static constexpr uint64_t kMaxSourceBytes = uint64_t{1} << 26;
static constexpr size_t kMaxQuotedBytes = 240;

namespace {

class Sources {
public:
  explicit Sources(const std::map<std::string, std::string_view> &texts) {
    for (const auto &[name, text] : texts)
      StringRef(text).split(files[name].lines, '\n');
  }

  StringRef getLine(const SourceLine &source) {
    auto [entry, isNew] = files.try_emplace(source.file);
    File &file = entry->second;
    // Reading a pipe or a device could block, or take another reader's input.
    if (fs::file_status status; isNew && !fs::status(source.file, status) &&
                                is_regular_file(status) &&
                                status.getSize() <= kMaxSourceBytes) {
      if (auto buffer = MemoryBuffer::getFile(source.file)) {
        file.buffer = std::move(*buffer);
        file.buffer->getBuffer().split(file.lines, '\n');
      }
    }
    return source.line - 1 < file.lines.size() ? file.lines[source.line - 1]
                                               : "";
  }

  void quote(Location &location) {
    for (SourceLine &source : location)
      source.text = getLine(source).trim().take_front(kMaxQuotedBytes);
  }

private:
  struct File {
    std::unique_ptr<MemoryBuffer> buffer;
    SmallVector<StringRef, 0> lines;
  };
  StringMap<File> files;
};

} // namespace

/// MLIR's parser forgets the names of values. It locates an argument at its
/// name, and an op just after `%name =`.
static StringRef findValueName(StringRef line, unsigned column, Kind kind) {
  auto isInName = [](char c) {
    return isAlnum(c) || StringRef("%$._-").contains(c);
  };
  StringRef before = line.take_front(column - 1).rtrim();
  StringRef name;
  if (kind == Kind::Attribution) {
    name = line.substr(column - 1).take_while(isInName);
  } else if (kind == Kind::Allocation && before.consume_back("=")) {
    before = before.rtrim();
    name = before.substr(before.rfind('%'));
  }
  return name.starts_with("%") && all_of(name, isInName) ? name : "";
}

void report::addSourceText(
    Report &report, const std::map<std::string, std::string_view> &texts) {
  Sources sources(texts);
  auto addName = [&](auto &buffer, Kind kind) {
    if (buffer.name.empty() && !buffer.location.empty())
      buffer.name = findValueName(sources.getLine(buffer.location.front()),
                                  buffer.location.front().column, kind);
  };
  for (Arena &arena : concat<Arena>(report.kernels, report.callees)) {
    sources.quote(arena.location);
    for (Op &op : arena.ops)
      sources.quote(op.location);
    for (Buffer &buffer : arena.buffers) {
      sources.quote(buffer.location);
      addName(buffer, buffer.kind);
      // A ring is an allocation, and may stand for an attribution.
      if (!arena.rings.empty() && buffer.kind == Kind::Allocation)
        addName(buffer, Kind::Attribution);
    }
    for (Ring &ring : arena.rings)
      for (Kind kind : {Kind::Allocation, Kind::Attribution})
        addName(ring, kind);
    if (!arena.assignment)
      continue;
    for (Assigned &buffer : arena.assignment->buffers) {
      for (Kind kind : {Kind::Allocation, Kind::Attribution})
        addName(buffer, kind);
      for (unsigned residency : buffer.residencies)
        if (arena.buffers[residency].name.empty())
          arena.buffers[residency].name = buffer.name;
    }
  }
}

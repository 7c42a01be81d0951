//===- Spellings.cpp - MiniMalloc's ways to write flags -------------------===//

#include "Spellings.h"

#include "Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace smem::tool;

/// Without its dashes and its value. Empty if the argument is no flag.
static StringRef getFlagName(StringRef argument) {
  if (!argument.consume_front("-"))
    return {};
  argument.consume_front("-");
  return argument.split('=').first;
}

static cl::Option *lookupOption(StringRef name) {
  return cl::getRegisteredOptions().lookup(name);
}

/// The registered name that this one stands for, or else itself.
static std::string findRegisteredName(StringRef name) {
  std::string other = name.str();
  if (name.starts_with("no-"))
    other.erase(2, 1);
  std::replace(other.begin(), other.end(), '-', '_');
  return !lookupOption(name) && lookupOption(other) ? other : name.str();
}

namespace {
class Speller {
public:
  bool add(ArrayRef<std::string> arguments);
  std::vector<std::string> finish() const;

private:
  struct Argument {
    std::string text;
    /// Empty for a path.
    std::string name;
  };

  bool addFile(const std::string &path);

  std::vector<Argument> all;
  StringSet<> mayBeUnknown;
  unsigned numFiles = 0;
};
} // namespace

bool Speller::add(ArrayRef<std::string> arguments) {
  bool hasOnlyPaths = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    StringRef text = arguments[i];
    hasOnlyPaths |= text == "--";
    std::string name =
        hasOnlyPaths ? "" : findRegisteredName(getFlagName(text));
    cl::Option *option = name.empty() ? nullptr : lookupOption(name);
    if (!option) {
      all.push_back({text.str(), name});
      continue;
    }
    std::optional<StringRef> value;
    if (text.contains('='))
      value = text.split('=').second;
    else if (option->getValueExpectedFlag() == cl::ValueRequired &&
             i + 1 < arguments.size())
      value = arguments[++i];
    if (!value || (name != "flagfile" && name != "undefok")) {
      all.push_back({"--" + name + (value ? "=" + value->str() : ""), name});
      continue;
    }
    for (StringRef item : split(*value, ',')) {
      if (name == "undefok")
        mayBeUnknown.insert(item.trim());
      else if (!item.empty() && !addFile(item.str()))
        return false;
    }
  }
  return true;
}

/// A line is blank, a comment, or one flag with its value.
bool Speller::addFile(const std::string &path) {
  constexpr unsigned kMaxFiles = 100;
  constexpr uint64_t kMaxBytes = 1 << 20;
  auto refuse = [&](const Twine &why) {
    complain("cannot read the flag file '" + path + "': " + why);
    return false;
  };
  if (++numFiles > kMaxFiles)
    return refuse("it includes itself, or there are more than 100 flag files");
  if (uint64_t size = 0; !sys::fs::file_size(path, size) && size > kMaxBytes)
    return refuse("it is larger than the limit of 1 MiB");
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return refuse(file.getError().message());
  std::string contents = (*file)->getBuffer().str();
  if (ArrayRef bytes((*file)->getBufferStart(), contents.size());
      hasUTF16ByteOrderMark(bytes)) {
    contents.clear();
    if (!convertUTF16ToUTF8String(bytes, contents))
      return refuse("it starts as UTF-16, but is not valid UTF-16");
  }

  StringRef rest = contents;
  rest.consume_front("\xef\xbb\xbf");
  StringRef lineEnd = rest.detectEOL().take_back();
  unsigned number = 0;
  for (StringRef line : split(rest, lineEnd)) {
    ++number;
    line = line.trim();
    if (line.empty() || line.starts_with("#"))
      continue;
    StringRef name = getFlagName(line);
    if (name.empty() || line.contains('\0') || any_of(name, isSpace)) {
      errs()
          << path << ":" << number
          << ":1: error: expected one flag, as in --capacity=1024, but found "
          << smem::solver::quote(line) << "\n";
      return false;
    }
    if (!add(line.str()))
      return false;
  }
  return true;
}

std::vector<std::string> Speller::finish() const {
  bool namesInput = any_of(
      all, [](const Argument &argument) { return argument.name == "input"; });
  std::vector<std::string> kept;
  for (size_t i = 0; i < all.size(); ++i) {
    StringRef name = all[i].name;
    if (name.empty() || lookupOption(name) ||
        !(mayBeUnknown.contains(name) ||
          (name.consume_front("no") && mayBeUnknown.contains(name)))) {
      kept.push_back(all[i].text);
      continue;
    }
    // A word after the flag is its value, unless it can be the input.
    i += namesInput && !StringRef(all[i].text).contains('=') &&
         i + 1 < all.size() && all[i + 1].name.empty();
  }
  return kept;
}

std::optional<std::vector<std::string>>
smem::tool::respell(ArrayRef<char *> arguments) {
  Speller speller;
  if (!speller.add(
          std::vector<std::string>(arguments.begin(), arguments.end())))
    return std::nullopt;
  return speller.finish();
}

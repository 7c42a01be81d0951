//===- Spellings.cpp - MiniMalloc's ways to write flags -------------------===//

#include "Spellings.h"

#include "Files.h"
#include "smem/Report/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

#include <fstream>

using namespace llvm;
using namespace smem::tool;
using smem::solver::quote;

static bool refuseAt(StringRef where, const Twine &message) {
  errs() << (where.empty() ? "smem-solve" : where) << ": error: " << message
         << "\n";
  return false;
}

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
  /// `where` is their place in a flag file, if they come from one.
  bool add(ArrayRef<std::string> arguments, const std::string &where = "");
  std::optional<Respelled> finish() const;

private:
  struct Argument {
    std::string text;
    /// Empty for a path.
    std::string name;
    std::string where;
  };

  bool addFile(const std::string &path);

  std::vector<Argument> all;
  StringSet<> mayBeUnknown;
  std::vector<std::string> files;
};
} // namespace

bool Speller::add(ArrayRef<std::string> arguments, const std::string &where) {
  bool hasOnlyPaths = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    StringRef text = arguments[i];
    hasOnlyPaths |= text == "--";
    std::string name =
        hasOnlyPaths ? "" : findRegisteredName(getFlagName(text));
    cl::Option *option = name.empty() ? nullptr : lookupOption(name);
    if (!option) {
      all.push_back({text.str(), name, where});
      continue;
    }
    std::optional<StringRef> value;
    if (text.contains('=')) {
      value = text.split('=').second;
    } else if (option->getValueExpectedFlag() == cl::ValueRequired) {
      if (++i == arguments.size())
        return refuseAt(where, quote(text) + " needs a value");
      value = arguments[i];
    }
    if (!value || (name != "flagfile" && name != "undefok")) {
      all.push_back(
          {"--" + name + (value ? "=" + value->str() : ""), name, where});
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
  constexpr size_t kMaxBytes = 1 << 20;
  auto refuse = [&](const Twine &why) {
    complain("cannot read the flag file '" + path + "': " + why);
    return false;
  };
  files.push_back(path);
  if (files.size() > kMaxFiles)
    return refuse("it includes itself, or there are more than 100 flag files");
  // A pipe has no size to ask for.
  std::string bytes(kMaxBytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), kMaxBytes + 1);
  if (!file.is_open() || file.bad())
    return refuse(errnoAsErrorCode().message());
  bytes.resize(file.gcount());
  if (bytes.size() > kMaxBytes)
    return refuse("it is larger than the limit of 1 MiB");
  std::string storage;
  std::optional<std::string_view> text = smem::report::toUtf8(bytes, storage);
  if (!text)
    return refuse("it starts as UTF-16, but is not valid UTF-16");

  StringRef rest = *text;
  rest.consume_front("\xef\xbb\xbf");
  for (unsigned number = 1; !rest.empty(); ++number) {
    StringRef line = rest.substr(0, rest.find_first_of("\r\n"));
    rest = rest.substr(line.size());
    rest = rest.substr(rest.starts_with("\r\n") ? 2 : 1);
    line = line.trim();
    if (line.empty() || line.starts_with("#"))
      continue;
    std::string where = path + ":" + std::to_string(number) + ":1";
    StringRef name = getFlagName(line);
    if (name.empty() || line.contains('\0') || any_of(name, isSpace))
      return refuseAt(where, "expected one flag, as in --capacity=1024, but "
                             "found " +
                                 quote(line));
    if (!add(line.str(), where))
      return false;
  }
  return true;
}

std::optional<Respelled> Speller::finish() const {
  bool hasInput = any_of(
      all, [](const Argument &argument) { return argument.name == "input"; });
  std::vector<std::string> kept;
  for (size_t i = 0; i < all.size(); ++i) {
    const auto &[text, ownName, where] = all[i];
    StringRef name = ownName;
    bool isKnown = name.empty() || lookupOption(name);
    if (!isKnown &&
        (mayBeUnknown.contains(name) ||
         (name.consume_front("no") && mayBeUnknown.contains(name)))) {
      // A word after the flag is its value, unless it can be the input.
      i += hasInput && where.empty() && !StringRef(text).contains('=') &&
           i + 1 < all.size() && all[i + 1].name.empty();
      continue;
    }
    if (!isKnown && !where.empty()) {
      refuseAt(where, "unknown flag " + quote(text));
      return std::nullopt;
    }
    hasInput |= ownName.empty();
    kept.push_back(text);
  }
  return Respelled{kept, files};
}

std::optional<Respelled> smem::tool::respell(ArrayRef<char *> arguments) {
  Speller speller;
  if (!speller.add(
          std::vector<std::string>(arguments.begin(), arguments.end())))
    return std::nullopt;
  return speller.finish();
}

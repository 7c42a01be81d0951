//===- Registry.cpp - Targets by name -------------------------------------===//

#include "smem/Target/Target.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>

using namespace smem;

/// The arithmetic of occupancy cannot overflow with figures up to this.
static constexpr int64_t kMaxFigure = int64_t{1} << 40;
static constexpr int64_t kMaxCount = int64_t{1} << 20;

namespace {

struct Registry {
  std::mutex mutex;
  /// The keys are the names that the targets refer to.
  std::map<std::string, Target, std::less<>> targets;
};

} // namespace

static Registry &getRegistry() {
  static Registry registry;
  return registry;
}

/// NVIDIA's are `a` and `f`. AMD's are `-strict`, or follow a colon, as in
/// `gfx90a:xnack-`.
static bool isFeatureSuffix(Vendor vendor, std::string_view suffix) {
  if (vendor == Vendor::Nvidia)
    return suffix == "a" || suffix == "f";
  return suffix == "-strict" || (suffix.size() > 1 && suffix.front() == ':');
}

static const Target *lookupBuiltIn(std::string_view name) {
  for (const Target &target : getTargets()) {
    if (name.substr(0, target.name.size()) != target.name)
      continue;
    std::string_view suffix = name.substr(target.name.size());
    if (suffix.empty() || isFeatureSuffix(target.vendor, suffix))
      return &target;
  }
  return nullptr;
}

const Target *smem::lookupTarget(std::string_view name) {
  if (const Target *target = lookupBuiltIn(name))
    return target;
  Registry &registry = getRegistry();
  std::scoped_lock lock(registry.mutex);
  auto found = registry.targets.find(name);
  return found == registry.targets.end() ? nullptr : &found->second;
}

std::vector<std::string_view> smem::getTargetNames() {
  std::vector<std::string_view> names;
  for (const Target &target : getTargets())
    names.push_back(target.name);
  Registry &registry = getRegistry();
  std::scoped_lock lock(registry.mutex);
  for (const auto &[name, target] : registry.targets)
    names.emplace_back(name);
  return names;
}

namespace {

struct Figure {
  const char *name;
  int64_t value;
  int64_t least;
  int64_t most;

  bool operator==(const Figure &other) const { return value == other.value; }
};

} // namespace

static std::vector<Figure> getFigures(const Target &target) {
  const RegisterFile &file = target.registers;
  return {
      {"bytesPerProcessor", target.bytesPerProcessor, 1, kMaxFigure},
      {"reservedBytesPerBlock", target.reservedBytesPerBlock, 0, kMaxFigure},
      {"bytesPerBlock", target.bytesPerBlock, 0, target.bytesPerProcessor},
      {"staticBytesPerBlock", target.staticBytesPerBlock, 0,
       target.bytesPerBlock},
      {"granule", target.granule, 1, target.bytesPerProcessor},
      {"blocksPerProcessor", target.blocksPerProcessor, 1, kMaxCount},
      {"threadsPerProcessor", target.threadsPerProcessor, 1, kMaxCount},
      {"warpSize", target.warpSize, 1, target.threadsPerProcessor},
      {"registers.partitions", file.partitions, 1, kMaxCount},
      {"registers.registersPerPartition", file.registersPerPartition, 1,
       kMaxCount},
      {"registers.granule", file.granule, 1, kMaxCount},
      {"registers.maxPerThread", file.maxPerThread, 1, kMaxCount},
      {"hasClusters", target.hasClusters, 0, target.vendor == Vendor::Nvidia},
      {"hasCpAsync", target.hasCpAsync, 0, target.vendor == Vendor::Nvidia},
      {"ldsLoadBytes", target.ldsLoadBytes, 0,
       target.vendor == Vendor::Amd && target.warpSize == 64 ? 16 : 0},
      {"tensorColumns", target.tensorColumns, 0,
       target.vendor == Vendor::Nvidia ? kMaxCount : 0}};
}

std::optional<std::string> smem::registerTarget(const Target &target) {
  std::string name(target.name);
  auto isInName = [](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (name.empty() || !std::all_of(name.begin(), name.end(), isInName))
    return "a target's name must consist of letters, digits, '_', '-' and '.'";
  for (auto [figure, value, least, most] : getFigures(target))
    if (value < least || value > most)
      return std::string(figure) + " of target '" + name + "' must be from " +
             std::to_string(least) + " to " + std::to_string(most) +
             ", but is " + std::to_string(value);
  if (lookupBuiltIn(name))
    return "target '" + name + "' is built in";

  Registry &registry = getRegistry();
  std::scoped_lock lock(registry.mutex);
  auto [entry, isNew] = registry.targets.try_emplace(name, target);
  if (isNew)
    entry->second.name = entry->first;
  else if (entry->second.vendor != target.vendor ||
           getFigures(entry->second) != getFigures(target))
    return "target '" + name + "' is registered with other figures";
  return std::nullopt;
}

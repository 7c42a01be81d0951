//===- Depths.cpp - Choose the stages of each ring ------------------------===//

#include "Depths.h"

#include <tuple>

using namespace smem;
using namespace smem::multibuffer;

/// Rings are searched together as long as they have no more choices than this.
static constexpr size_t kMaxChoices = 1 << 16;
/// After so many failures, such rings are only tried with one depth for all.
static constexpr size_t kMaxFailures = 128;

/// All choices for `ranges`, best first.
static SmallVector<Depths, 0> listChoices(ArrayRef<DepthRange> ranges) {
  // (bytes in flight, least depth, greatest depth negated, depths)
  std::vector<std::tuple<int64_t, int64_t, int64_t, Depths>> ranked = {
      {0, INT64_MAX, 0, {}}};
  for (const DepthRange &range : ranges) {
    for (const auto &[bytes, least, most, depths] : std::exchange(ranked, {})) {
      for (int64_t depth = range.least; depth <= range.most; ++depth) {
        ranked.emplace_back(bytes + (depth - 1) * range.tileBytes,
                            std::min(least, depth), std::min(most, -depth),
                            depths);
        std::get<Depths>(ranked.back()).push_back(depth);
      }
    }
  }
  llvm::sort(ranked, std::greater<>());
  return llvm::map_to_vector<0>(
      ranked, [](const auto &entry) { return std::get<Depths>(entry); });
}

/// Where the same buffers have rings, the lifetimes are the same too. A slot
/// less then lowers the planner's bound by at most its bytes.
static bool isRuledOut(ArrayRef<DepthRange> ranges, const Depths &choice,
                       const Depths &failed, int64_t excess) {
  for (auto [range, depth, before] : llvm::zip(ranges, choice, failed)) {
    if ((depth == 1) != (before == 1))
      return false;
    excess -= std::max<int64_t>(before - depth, 0) * range.slotBytes;
  }
  return excess > 0;
}

static bool hasOneDepth(ArrayRef<DepthRange> ranges, const Depths &choice) {
  int64_t deepest = 1;
  for (auto [range, depth] : llvm::zip(ranges, choice))
    if (depth > range.least)
      deepest = std::max(deepest, depth);
  return llvm::all_of(llvm::zip(ranges, choice), [&](auto entry) {
    auto &[range, depth] = entry;
    return depth == std::clamp(deepest, range.least, range.most);
  });
}

/// Improves the entries of `best` from `first` on, which `ranges` are for.
static void searchTogether(ArrayRef<DepthRange> ranges, size_t first,
                           Depths &best,
                           function_ref<Trial(const Depths &)> measure) {
  SmallVector<std::pair<Depths, int64_t>> failures;
  for (const Depths &choice : listChoices(ranges)) {
    if ((failures.size() >= kMaxFailures && !hasOneDepth(ranges, choice)) ||
        llvm::any_of(failures, [&](const auto &failure) {
          return isRuledOut(ranges, choice, failure.first, failure.second);
        }))
      continue;
    Depths tried = best;
    llvm::copy(choice, tried.begin() + first);
    Trial trial = measure(tried);
    if (trial.fits) {
      best = tried;
      return;
    }
    failures.emplace_back(choice, trial.excess);
  }
}

Depths multibuffer::chooseDepths(ArrayRef<DepthRange> ranges,
                                 function_ref<Trial(const Depths &)> measure) {
  Depths best(llvm::map_range(ranges, std::mem_fn(&DepthRange::least)));
  for (size_t first = 0, end = 0; first < ranges.size(); first = end) {
    for (size_t choices = 1;
         end < ranges.size() && ranges[end].nest == ranges[first].nest &&
         (choices *= ranges[end].most - ranges[end].least + 1) <= kMaxChoices;)
      ++end;
    searchTogether(ranges.slice(first, end - first), first, best, measure);
  }
  return best;
}

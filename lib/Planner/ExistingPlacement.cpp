//===- ExistingPlacement.cpp - Build on a host's placement ----------------===//

#include "ExistingPlacement.h"

#include "smem/Analysis/Interference.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/MapVector.h"

using namespace smem;

using llvm::BitVector;
using solver::BufferPair;
using solver::Problem;
using solver::Solution;

/// How often the solver is asked in each of the greedy searches.
static constexpr size_t kMaxSolves = 48;

ExistingPlacement::ExistingPlacement(ArrayRef<Buffer> buffers, Problem problem,
                                     solver::Options options)
    : buffers(buffers), problem(std::move(problem)),
      options(std::move(options)), kept(buffers.size()) {
  for (auto [index, buffer] : llvm::enumerate(buffers))
    kept[index] = buffer.isLocal && buffer.getExistingOffset() &&
                  (buffer.isExposed || buffer.site->pinnedOffset);
  findOverlaps();
  settleOverlaps();
}

void ExistingPlacement::findOverlaps() {
  DenseSet<BufferPair> conflicts;
  for (auto [a, b] : problem.conflicts)
    conflicts.insert(std::minmax(a, b));
  for (auto [a, one] : llvm::enumerate(problem.buffers)) {
    std::optional<int64_t> x = buffers[a].getExistingOffset();
    for (size_t b = a + 1; x && b < buffers.size(); ++b) {
      const solver::Buffer &other = problem.buffers[b];
      std::optional<int64_t> y = buffers[b].getExistingOffset();
      if (y && std::max(*x, *y) < std::min(*x + one.size, *y + other.size) &&
          (conflicts.contains({a, b}) ||
           intersect(one.lifetime, other.lifetime)))
        conflictingOverlaps.emplace_back(a, b);
    }
  }
}

/// All overlaps start out kept, which is never worse than the existing
/// placement. Each connected set of them is then let go if that costs nothing.
void ExistingPlacement::settleOverlaps() {
  if (conflictingOverlaps.empty())
    return;
  BitVector forced = kept;
  llvm::IntEqClasses classes(buffers.size());
  for (auto [a, b] : conflictingOverlaps) {
    classes.join(a, b);
    kept.set(a).set(b);
  }
  llvm::MapVector<unsigned, BitVector> sets;
  for (unsigned buffer : kept.set_bits())
    if (!forced[buffer] && sets.size() < kMaxSolves)
      sets.try_emplace(classes.findLeader(buffer), buffers.size())
          .first->second.set(buffer);

  std::optional<Solution> least = solve(kept, std::nullopt);
  auto tryKeeping = [&](const BitVector &staying) {
    std::optional<Solution> other = solve(staying, std::nullopt);
    if (other && (!least || other->peak <= least->peak)) {
      least = std::move(other);
      kept = staying;
    }
  };
  if (sets.size() > 1)
    for (const auto &[leader, members] : sets)
      tryKeeping(BitVector(kept).reset(members));
  if (kept != forced)
    tryKeeping(forced);
}

std::vector<BufferPair> ExistingPlacement::getKeptOverlaps() const {
  std::vector<BufferPair> pairs;
  llvm::copy_if(
      conflictingOverlaps, std::back_inserter(pairs),
      [&](BufferPair pair) { return kept[pair.first] && kept[pair.second]; });
  return pairs;
}

Problem ExistingPlacement::pin(const BitVector &staying) const {
  Problem pinned = problem;
  for (unsigned index : staying.set_bits())
    pinned.buffers[index].pinnedOffset = buffers[index].getExistingOffset();

  // Lifetimes cannot leave out one pair, so they become explicit conflicts.
  BitVector isExplicit(buffers.size());
  for (auto [a, b] : conflictingOverlaps)
    if (staying[a] && staying[b])
      isExplicit.set(a).set(b);
  for (unsigned a : isExplicit.set_bits()) {
    std::vector<solver::Interval> lifetime =
        std::exchange(pinned.buffers[a].lifetime, {});
    for (auto [b, other] : llvm::enumerate(pinned.buffers))
      if (intersect(lifetime, other.lifetime))
        pinned.conflicts.emplace_back(a, b);
  }
  llvm::erase_if(pinned.conflicts, [&](BufferPair pair) {
    auto [a, b] = pair;
    return staying[a] && staying[b] &&
           llvm::binary_search(conflictingOverlaps,
                               BufferPair(std::minmax(a, b)));
  });
  return pinned;
}

std::optional<Solution>
ExistingPlacement::solve(const BitVector &staying,
                         std::optional<int64_t> size) const {
  Problem pinned = pin(staying);
  pinned.capacity = size;
  solver::Options how = options;
  how.anyFit = size.has_value();
  auto result = solver::solve(pinned, how);
  auto *solution = std::get_if<Solution>(&result);
  if (!solution || (size && solution->peak > *size))
    return std::nullopt;
  return std::move(*solution);
}

/// Lets each buffer of `order` stay if the others can still be placed.
std::optional<std::vector<int64_t>>
ExistingPlacement::pinInOrder(ArrayRef<unsigned> order, int64_t size) const {
  BitVector staying = kept;
  std::optional<Solution> best;
  size_t solves = 0;
  for (unsigned index : order) {
    staying.set(index);
    if (best && best->offsets[index] == buffers[index].getExistingOffset())
      continue;
    if (solves++ == kMaxSolves)
      break;
    if (std::optional<Solution> next = solve(staying, size))
      best = std::move(next);
    else
      staying.reset(index);
  }
  if (!best)
    return std::nullopt;
  return std::move(best->offsets);
}

std::vector<std::vector<int64_t>>
ExistingPlacement::findClosest(int64_t size) const {
  SmallVector<unsigned> order;
  BitVector all = kept;
  for (auto [index, buffer] : llvm::enumerate(buffers)) {
    std::optional<int64_t> offset = buffer.getExistingOffset();
    if (offset && buffer.isLocal && !kept[index] &&
        *offset + problem.buffers[index].size <= size) {
      order.push_back(index);
      all.set(index);
    }
  }
  std::vector<std::vector<int64_t>> placements;
  if (order.empty())
    return placements;
  if (std::optional<Solution> solution = solve(all, size)) {
    placements.push_back(std::move(solution->offsets));
    return placements;
  }
  auto tryOrder = [&] {
    if (auto offsets = pinInOrder(order, size))
      placements.push_back(std::move(*offsets));
  };
  tryOrder();
  llvm::sort(order, [&](unsigned a, unsigned b) {
    return std::pair(problem.buffers[b].size, a) <
           std::pair(problem.buffers[a].size, b);
  });
  tryOrder();
  return placements;
}

//===- Blocks.cpp - Items that are merged into rectangles -----------------===//

#include "Search/Blocks.h"

using namespace smem::solver;

static constexpr size_t kMaxResidues = 64;
static constexpr size_t kMaxMembersToOrder = 16;

Blocks::Blocks(const Items &items, int64_t limit, const Order &cuts)
    : items(items), limit(limit), grids(Grid::makeAll(items)),
      isCut(items.getNumSections() + 1), startingAt(isCut.size()) {
  for (unsigned section : cuts)
    isCut[section] = true;
  all.reserve(size_t{2} * items.size());
  for (unsigned i = 0; i < items.size(); ++i) {
    all.emplace_back(items[i]).index = i;
    addToStack(i);
  }
  // A search must stay able to stop soon, and its memory grows with the spans.
  constexpr size_t kMaxSteps = 4'000'000;
  for (size_t before = 0; std::exchange(before, all.size()) != all.size();)
    for (unsigned section = items.getNumSections(); section-- > 0;)
      while (steps < kMaxSteps && mergeOne(section))
        continue;
}

void Blocks::addToStack(unsigned index) {
  const Item &item = all[index];
  std::vector<Stack> &stacks = startingAt[item.span.begin];
  auto stack = std::find_if(stacks.begin(), stacks.end(), [&](const Stack &s) {
    return s.span == item.span;
  });
  if (stack == stacks.end())
    stack = stacks.insert(stack, Stack{item.span, 0, {}});
  stack->size += item.size;
  stack->members.push_back(index);
  if (item.pin >= 0)
    pins.push_back(index);
  steps += 60 + stacks.size();
}

/// Merges one of the stacks that start in a section with a later one.
bool Blocks::mergeOne(unsigned section) {
  std::vector<Stack> &stacks = startingAt[section];
  for (auto earlier = stacks.begin(); earlier != stacks.end(); ++earlier) {
    unsigned seam = earlier->span.end;
    if (isCut[seam])
      continue;
    std::vector<Stack> &next = startingAt[seam];
    steps += 2 + next.size();
    auto later = std::find_if(next.begin(), next.end(), [&](const Stack &s) {
      return s.size == earlier->size;
    });
    if (later == next.end())
      continue;
    std::optional<Item> block = makeBlock(*earlier, *later);
    if (!block) {
      isCut[seam] = true;
      continue;
    }
    Stack first = std::move(*earlier);
    Stack second = std::move(*later);
    stacks.erase(earlier);
    next.erase(later);
    merge(std::move(first), std::move(second), std::move(*block));
    return true;
  }
  return false;
}

/// If it succeeds, the grids count the block instead of its members.
std::optional<Item> Blocks::makeBlock(const Stack &earlier,
                                      const Stack &later) {
  std::optional<OffsetSet> allowed = findAllowed(earlier, later);
  if (!allowed)
    return std::nullopt;
  Item block({earlier.span.begin, later.span.end}, earlier.size,
             std::move(*allowed), all.size());
  for (const Stack *stack : {&earlier, &later})
    replaceInGrids(*stack, block, 1);
  if (std::none_of(grids.begin(), grids.end(), [&](const Grid &grid) {
        return grid.findOverload(block.span, 0, limit).has_value();
      }))
    return block;
  for (const Stack *stack : {&earlier, &later})
    replaceInGrids(*stack, block, -1);
  return std::nullopt;
}

void Blocks::replaceInGrids(const Stack &stack, const Item &block, int sign) {
  for (Grid &grid : grids) {
    int64_t extra = grid.countLines(block);
    for (unsigned member : stack.members)
      extra -= grid.countLines(all[member]);
    grid.add(stack.span, sign * extra);
    steps += stack.span.size() + 20 * stack.members.size();
  }
}

void Blocks::merge(Stack earlier, Stack later, Item block) {
  eraseIf(pins, [&](unsigned i) {
    return all[i].span == earlier.span || all[i].span == later.span;
  });
  steps += pins.size() + block.span.size();
  all.push_back(std::move(block));
  stacksOf.push_back({std::move(earlier.members), std::move(later.members)});
  addToStack(all.size() - 1);
}

std::optional<OffsetSet> Blocks::findAllowed(const Stack &earlier,
                                             const Stack &later) {
  auto getPeriod = [&](unsigned i) { return all[i].allowed.getPeriod(); };
  Order members = earlier.members;
  members.insert(members.end(), later.members.begin(), later.members.end());
  unsigned strictest = *std::max_element(
      members.begin(), members.end(),
      [&](unsigned a, unsigned b) { return getPeriod(a) < getPeriod(b); });
  int64_t period = getPeriod(strictest);
  if (period == 1)
    return OffsetSet::aligned(1);
  bool isPinned = period == kInfinity;
  auto fitsPeriod = [&](unsigned i) {
    return isPinned || period % getPeriod(i) == 0;
  };
  if (!std::all_of(members.begin(), members.end(), fitsPeriod) ||
      std::max(earlier.members.size(), later.members.size()) >
          kMaxMembersToOrder)
    return std::nullopt;

  Offsets bases = findBases(
      all[strictest].span == earlier.span ? earlier : later, strictest);
  for (const Stack *stack : {&earlier, &later}) {
    StackOrder order = getStackOrder(stack->members);
    eraseIf(bases, [&](int64_t base) { return !order.canStackAt(base); });
    steps += order.takeSteps();
  }
  if (isPinned)
    eraseIf(bases,
            [&](int64_t base) { return hitsOtherPin(earlier, later, base); });
  if (bases.empty())
    return std::nullopt;
  if (!isPinned &&
      static_cast<int64_t>(bases.size()) == period / items.getGranule())
    return OffsetSet::aligned(1);
  return OffsetSet(period, std::move(bases));
}

/// Some of the residues at which a stack can start if its strictest member has
/// an allowed offset, and lies on some of the others.
Offsets Blocks::findBases(const Stack &stack, unsigned strictest) {
  int64_t period = all[strictest].allowed.getPeriod();
  Offsets bases = all[strictest].allowed.getResidues();
  for (unsigned member : stack.members) {
    if (member == strictest)
      continue;
    int64_t size = all[member].size % period;
    for (size_t i = 0, count = bases.size(); i < count; ++i)
      if (int64_t base = bases[i] - size; base >= 0 || period != kInfinity)
        bases.push_back(base >= 0 ? base : base + period);
    steps += 10 * bases.size();
    std::sort(bases.begin(), bases.end());
    bases.erase(std::unique(bases.begin(), bases.end()), bases.end());
    bases.resize(std::min(bases.size(), kMaxResidues));
  }
  return bases;
}

bool Blocks::hitsOtherPin(const Stack &earlier, const Stack &later,
                          int64_t base) {
  steps += pins.size();
  return std::any_of(pins.begin(), pins.end(), [&](unsigned i) {
    const Item &other = all[i];
    bool isMember = other.span == earlier.span || other.span == later.span;
    return !isMember &&
           other.span.overlaps({earlier.span.begin, later.span.end}) &&
           other.pin - base < earlier.size && base - other.pin < other.size;
  });
}

StackOrder Blocks::getStackOrder(const Order &members) const {
  StackOrder order;
  for (unsigned member : members)
    order.add(all[member]);
  return order;
}

Order Blocks::getRoots() const {
  Order roots;
  for (const std::vector<Stack> &stacks : startingAt)
    for (const Stack &stack : stacks)
      roots.insert(roots.end(), stack.members.begin(), stack.members.end());
  return roots;
}

void Blocks::place(unsigned index, int64_t offset, Offsets &offsets) const {
  std::vector<std::pair<unsigned, int64_t>> pending = {{index, offset}};
  while (!pending.empty()) {
    auto [next, base] = pending.back();
    pending.pop_back();
    if (!isBlock(next)) {
      offsets[items[next].index] = base;
      continue;
    }
    for (const Order &members : getStacks(next)) {
      int64_t height = base;
      for (const Item *member : getStackOrder(members).getOrderAt(base)) {
        pending.emplace_back(member->index, height);
        height += member->size;
      }
    }
  }
}

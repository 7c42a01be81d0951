//===- Timeline.cpp - The time of a plan, kept up to date -----------------===//

#include "Plan/Timeline.h"

#include "smem/Dialect/Assert.h"

#include <cmath>

using namespace smem;
using namespace smem::spaces;

static constexpr double kTrafficWeight = 1.0 / 512;

Timeline::Timeline(const Program &program, const Machine &machine)
    : program(program), machine(machine) {
  for (const OpStep &step : program.steps)
    states.push_back({step.work});
  for (auto [index, block] : llvm::enumerate(program.blocks)) {
    auto period = static_cast<unsigned>(2 * block.steps.size());
    schedules.push_back(
        {std::vector<Slot>(block.wraps ? 2 * period : period), period});
    stale[index].emplace_back(0, schedules.back().slots.size() - 1);
  }
}

void Timeline::invalidate(unsigned step) {
  const OpStep &own = program.steps[step];
  const Schedule &schedule = schedules[own.block];
  for (unsigned at = 2 * own.position + 1; at < schedule.slots.size();
       at += schedule.period)
    stale[own.block].emplace_back(at, at);
}

void Timeline::makeFast(const Use &use, int sign) {
  states[use.step].work.slowBytes -= sign * use.bytes;
  states[use.step].work.fastBytes += sign * use.bytes;
  invalidate(use.step);
}

void Timeline::drop(unsigned step, int sign) {
  states[step].isDropped = sign > 0;
  invalidate(step);
}

template <typename Items, typename Item>
static void change(Items &items, const Item &item, int sign) {
  if (sign > 0)
    return items.push_back(item);
  auto *found = llvm::find(items, item);
  SMEM_ASSERT(found != items.end(), "only an added copy is taken back");
  items.erase(found);
}

void Timeline::add(const Transfer &transfer, int sign) {
  Schedule &schedule = schedules[transfer.block];
  Time time = machine.getCopyTime(transfer.size);
  for (unsigned base = 0; base < schedule.slots.size();
       base += schedule.period) {
    unsigned start = base + transfer.getStartSlot();
    unsigned wait =
        base + transfer.getWaitSlot() + (transfer.wraps ? schedule.period : 0);
    change(schedule.slots[start].starts, Start{wait, time}, sign);
    schedule.slots[start].started += sign * time;
    if (wait < schedule.slots.size())
      change(schedule.slots[wait].waits, start, sign);
    stale[transfer.block].emplace_back(
        start, std::min<size_t>(wait, schedule.slots.size() - 1));
  }
  schedule.edgeCost += transfer.wraps ? sign * 2 * time : 0;
}

/// Within a slot, copies start in the order of their waits.
Time Timeline::getStall(const Schedule &schedule, unsigned at, Time backlog) {
  ArrayRef<unsigned> waits = schedule.slots[at].waits;
  if (waits.empty() || backlog == 0)
    return 0;
  unsigned latest = *llvm::max_element(waits);
  for (const Start &start : schedule.slots[latest].starts)
    backlog -= start.waitSlot > at ? start.time : 0;
  for (unsigned later = latest + 1; later <= at; ++later)
    backlog -= schedule.slots[later].started;
  work += (at - latest) / 8;
  return std::max<Time>(backlog, 0);
}

bool Timeline::update(unsigned block, unsigned at) {
  ++work;
  Schedule &schedule = schedules[block];
  Slot &slot = schedule.slots[at];
  Time backlog = (at == 0 ? 0 : schedule.slots[at - 1].backlog) + slot.started;
  Time stall = getStall(schedule, at, backlog);
  Time cost = stall;
  Time traffic = slot.started;
  Time spare = stall;
  if (at % 2 != 0) {
    unsigned step = program.blocks[block].steps[at % schedule.period / 2];
    const State &state = states[step];
    Work own = state.isDropped ? Work() : state.work;
    Time time = machine.getTime(own) + program.steps[step].trailing;
    Time slow = machine.getSlowTime(own);
    cost += time + state.nestedCost;
    spare += time - slow + state.nestedIdle;
    traffic += slow;
  }
  cost += std::ceil(traffic * kTrafficWeight);
  Time idle = std::max<Time>(spare - backlog, 0);
  if (at + schedule.period >= schedule.slots.size()) {
    schedule.cost += cost - slot.cost;
    schedule.idle += idle - slot.idle;
  }
  slot.cost = cost;
  slot.idle = idle;
  backlog = std::max<Time>(backlog - spare, 0);
  return std::exchange(slot.backlog, backlog) != backlog;
}

void Timeline::propagateToParent(unsigned block) {
  const BlockInfo &own = program.blocks[block];
  Schedule &schedule = schedules[block];
  Time cost = std::round(schedule.cost * own.runs) + schedule.edgeCost;
  Time idle = std::round(schedule.idle * own.runs);
  Time moreCost = cost - std::exchange(schedule.propagatedCost, cost);
  Time moreIdle = idle - std::exchange(schedule.propagatedIdle, idle);
  if (!own.parent) {
    total += moreCost;
  } else if (moreCost != 0 || moreIdle != 0) {
    states[*own.parent].nestedCost += moreCost;
    states[*own.parent].nestedIdle += moreIdle;
    invalidate(*own.parent);
  }
}

Time Timeline::getCost() {
  while (!stale.empty()) {
    auto [block, ranges] = std::move(*stale.begin());
    stale.erase(stale.begin());
    llvm::sort(ranges);
    unsigned at = 0;
    for (auto [first, last] : ranges) {
      at = std::max(at, first);
      for (bool goesOn = false;
           at < schedules[block].slots.size() && (at <= last || goesOn); ++at)
        goesOn = update(block, at);
    }
    propagateToParent(block);
  }
  return total;
}

//===- Timeline.cpp - The time of a plan, kept up to date -----------------===//

#include "Plan/Timeline.h"

#include <cmath>

using namespace smem;
using namespace smem::spaces;

static constexpr double kTrafficWeight = 1.0 / 512;

Timeline::Timeline(const Program &program, const Machine &machine)
    : program(program), machine(machine) {
  for (const OpStep &step : program.steps)
    states.push_back({step.work});
  for (auto [index, body] : llvm::enumerate(program.bodies)) {
    auto lap = static_cast<unsigned>(2 * body.steps.size());
    rows.push_back({std::vector<Slot>(body.wraps ? 2 * lap : lap), lap});
    stale[index].emplace_back(0, rows.back().slots.size() - 1);
  }
}

void Timeline::touch(unsigned step) {
  const OpStep &own = program.steps[step];
  const Row &row = rows[own.body];
  for (unsigned at = 2 * own.position + 1; at < row.slots.size(); at += row.lap)
    stale[own.body].emplace_back(at, at);
}

void Timeline::makeFast(const Use &use, int sign) {
  states[use.step].work.slowBytes -= sign * use.bytes;
  states[use.step].work.fastBytes += sign * use.bytes;
  touch(use.step);
}

void Timeline::drop(unsigned step, int sign) {
  states[step].isDropped = sign > 0;
  touch(step);
}

template <typename Items, typename Item>
static void change(Items &items, const Item &item, int sign) {
  if (sign > 0)
    items.push_back(item);
  else
    items.erase(llvm::find(items, item));
}

void Timeline::add(const Transfer &transfer, int sign) {
  Row &row = rows[transfer.body];
  Time time = machine.getCopyTime(transfer.size);
  for (unsigned base = 0; base < row.slots.size(); base += row.lap) {
    unsigned start = base + transfer.getStartSlot();
    unsigned wait =
        base + transfer.getWaitSlot() + (transfer.wraps ? row.lap : 0);
    change(row.slots[start].starts, Start{wait, time}, sign);
    row.slots[start].started += sign * time;
    if (wait < row.slots.size())
      change(row.slots[wait].waits, start, sign);
    stale[transfer.body].emplace_back(
        start, std::min<size_t>(wait, row.slots.size() - 1));
  }
  row.edges += transfer.wraps ? sign * 2 * time : 0;
}

/// Within a slot, copies start in the order of their waits.
Time Timeline::getStall(const Row &row, unsigned at, Time backlog) {
  ArrayRef<unsigned> waits = row.slots[at].waits;
  if (waits.empty() || backlog == 0)
    return 0;
  unsigned latest = *llvm::max_element(waits);
  for (const Start &start : row.slots[latest].starts)
    backlog -= start.waitSlot > at ? start.time : 0;
  for (unsigned later = latest + 1; later <= at; ++later)
    backlog -= row.slots[later].started;
  work += (at - latest) / 8;
  return std::max<Time>(backlog, 0);
}

bool Timeline::update(unsigned body, unsigned at) {
  ++work;
  Row &row = rows[body];
  Slot &slot = row.slots[at];
  Time backlog = (at == 0 ? 0 : row.slots[at - 1].backlog) + slot.started;
  Time stall = getStall(row, at, backlog);
  Time cost = stall;
  Time traffic = slot.started;
  Time spare = stall;
  if (at % 2 != 0) {
    unsigned step = program.bodies[body].steps[at % row.lap / 2];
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
  if (at + row.lap >= row.slots.size()) {
    row.cost += cost - slot.cost;
    row.idle += idle - slot.idle;
  }
  slot.cost = cost;
  slot.idle = idle;
  backlog = std::max<Time>(backlog - spare, 0);
  return std::exchange(slot.backlog, backlog) != backlog;
}

void Timeline::tellParent(unsigned body) {
  const Body &own = program.bodies[body];
  Row &row = rows[body];
  Time cost = std::round(row.cost * own.runs) + row.edges;
  Time idle = std::round(row.idle * own.runs);
  Time moreCost = cost - std::exchange(row.toldCost, cost);
  Time moreIdle = idle - std::exchange(row.toldIdle, idle);
  if (!own.parent) {
    total += moreCost;
  } else if (moreCost != 0 || moreIdle != 0) {
    states[*own.parent].nestedCost += moreCost;
    states[*own.parent].nestedIdle += moreIdle;
    touch(*own.parent);
  }
}

Time Timeline::getCost() {
  while (!stale.empty()) {
    auto [body, ranges] = std::move(*stale.begin());
    stale.erase(stale.begin());
    llvm::sort(ranges);
    unsigned at = 0;
    for (auto [first, last] : ranges) {
      at = std::max(at, first);
      for (bool goesOn = false;
           at < rows[body].slots.size() && (at <= last || goesOn); ++at)
        goesOn = update(body, at);
    }
    tellParent(body);
  }
  return total;
}

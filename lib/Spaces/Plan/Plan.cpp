//===- Plan.cpp - What is in fast memory, and when ------------------------===//

#include "Plan/Plan.h"

#include "smem/Analysis/Interference.h"

using namespace smem;
using namespace smem::spaces;

static Moment getMoment(const Program &program, unsigned block, unsigned slot) {
  return program.getStep(block, slot / 2).getEntry() + slot % 2;
}

static Interval getLoopSpan(const Program &program, unsigned block) {
  return program.steps[*program.blocks[block].parent].getSpan();
}

static SmallVector<Interval, 2> getTimesInFlight(const Program &program,
                                                 const Transfer &transfer) {
  Moment start = getMoment(program, transfer.block, transfer.getStartSlot());
  Moment end = getMoment(program, transfer.block, transfer.getWaitSlot()) + 1;
  if (!transfer.wraps)
    return {{start, end}};
  Interval loop = getLoopSpan(program, transfer.block);
  return {{loop.lower, end}, {start, loop.upper}};
}

SmallVector<Claim, 2> spaces::getClaims(const Program &program,
                                        const spaces::Buffer &buffer,
                                        const Residency &residency) {
  const LiveRange &range = buffer.ranges[residency.range];
  int64_t bytes = getLoad(program, range.size, buffer.alignment);
  if (residency.isKept)
    return {{{0, program.end}, bytes}};
  auto getStep = [&](unsigned position) -> const OpStep & {
    return program.getStep(range.block, position);
  };
  Moment end =
      residency.eviction
          ? getStep(residency.eviction->wait).getEntry() + 1
          : getStep(range.points[residency.last].position).getSpan().upper;
  if (residency.prefetches.empty())
    return {
        {{getStep(range.points[residency.first].position).getSpan().lower, end},
         bytes}};
  if (residency.wraps) {
    Interval loop = getLoopSpan(program, range.block);
    return {
        {{loop.lower, end}, bytes},
        {{getStep(residency.prefetches[0]).getEntry() + 1, loop.upper}, bytes}};
  }
  SmallVector<Claim, 2> claims;
  auto count = static_cast<int64_t>(residency.prefetches.size());
  for (int64_t slice = 0; slice < count; ++slice) {
    bool isLast = slice + 1 == count;
    Interval time = {
        getStep(residency.prefetches[slice]).getEntry() + 1,
        isLast ? end : getStep(residency.prefetches[slice + 1]).getEntry() + 1};
    if (time.lower < time.upper)
      claims.push_back(
          {time, isLast ? bytes : range.size / count * (slice + 1)});
  }
  return claims;
}

Transfer spaces::getTransfer(const Program &program,
                             const Replacement &replacement) {
  const SyncCopy &copy = program.copies[replacement.copy];
  return {program.steps[copy.step].block, replacement.start, replacement.wait,
          copy.size, !copy.isTargetFast};
}

std::vector<Interval> spaces::getLifetime(const Program &program,
                                          const spaces::Buffer &buffer,
                                          const Assignment &assignment) {
  std::vector<Interval> lifetime = buffer.lifetime;
  for (const Replacement &replacement : assignment.replacements)
    llvm::append_range(
        lifetime, getTimesInFlight(program, getTransfer(program, replacement)));
  if (!assignment.replacements.empty())
    mergeIntervals(lifetime);
  return lifetime;
}

SmallVector<Transfer, 2> spaces::getTransfers(const spaces::Buffer &buffer,
                                              const Residency &residency) {
  const LiveRange &range = buffer.ranges[residency.range];
  SmallVector<Transfer, 2> transfers;
  for (unsigned start : residency.prefetches)
    transfers.push_back(
        {range.block, start, range.points[residency.first].position,
         range.size / static_cast<int64_t>(residency.prefetches.size()),
         /*isEviction=*/false, residency.wraps});
  if (residency.eviction)
    transfers.push_back({range.block, residency.eviction->start,
                         residency.eviction->wait, range.size,
                         /*isEviction=*/true});
  return transfers;
}

Plan::Plan(const Program &program, const Options &options, int64_t capacity)
    : program(program), options(options), capacity(capacity),
      assignments(program.buffers.size()), timeline(program, options.machine),
      load(program.end), inFlight{Usage(program.end), Usage(program.end)} {
  for (auto [buffer, assignment] : llvm::zip(program.buffers, assignments)) {
    assignment.isWhole = buffer.mustBeWhole;
    if (buffer.mustBeWhole)
      applyWhole(buffer, assignment, 1);
  }
}

/// The waits rise along `copyTimes`, so only the neighbours matter.
bool Plan::keepsOrder(Interval time) const {
  auto next = copyTimes.lower_bound({time.lower, time.upper});
  return (next == copyTimes.end() || next->second >= time.upper) &&
         (next == copyTimes.begin() || std::prev(next)->second <= time.upper);
}

void Plan::apply(const Transfer &transfer, int sign) {
  work += 8;
  timeline.add(transfer, sign);
  for (Interval time : getTimesInFlight(program, transfer)) {
    inFlight[transfer.isEviction].add(time, sign);
    if (options.isFifo && sign > 0)
      copyTimes.emplace(time.lower, time.upper);
    else if (options.isFifo)
      copyTimes.erase(copyTimes.find({time.lower, time.upper}));
  }
}

bool Plan::addTransfers(ArrayRef<Transfer> transfers) {
  for (auto [index, transfer] : llvm::enumerate(transfers)) {
    bool isEviction = transfer.isEviction;
    auto isAllowed = [&](Interval time) {
      return inFlight[isEviction].getPeak(time) <
                 (isEviction ? options.maxEvictions : options.maxPrefetches) &&
             (!options.isFifo || keepsOrder(time));
    };
    if (!llvm::all_of(getTimesInFlight(program, transfer), isAllowed) ||
        (transfer.wraps && options.isFifo)) {
      for (const Transfer &added : transfers.take_front(index))
        apply(added, -1);
      return refuse(Reason::CopyLimits);
    }
    apply(transfer, 1);
  }
  return true;
}

void Plan::apply(const spaces::Buffer &buffer, const Residency &residency,
                 int sign) {
  work += 8;
  for (Claim claim : getClaims(program, buffer, residency))
    load.add(claim.time, sign * claim.bytes);
  for (unsigned point = residency.first; point <= residency.last; ++point) {
    for (unsigned use : buffer.ranges[residency.range].points[point].uses) {
      timeline.makeFast(buffer.uses[use], sign);
      ++work;
    }
  }
}

void Plan::applyWhole(const spaces::Buffer &buffer,
                      const Assignment &assignment, int sign) {
  for (Interval time : getLifetime(program, buffer, assignment))
    load.add(time, sign * getLoad(program, buffer.size, buffer.alignment));
  for (const Use &use : buffer.uses)
    timeline.makeFast(use, sign);
  for (const Replacement &replacement : assignment.replacements)
    timeline.drop(program.copies[replacement.copy].step, sign);
  work += 8 * buffer.lifetime.size() + buffer.uses.size();
}

/// Whether accesses to overlapping buffers read and leave the same values as
/// without the residency.
static bool respectsOverlaps(const LiveRange &range,
                             const Residency &residency) {
  bool isWritten = false;
  for (unsigned point = residency.first; point < residency.last; ++point) {
    isWritten |= range.points[point].writes;
    if (!range.points[point].canHoldUntil(range.points[point + 1], isWritten))
      return false;
  }
  return !residency.eviction ||
         residency.eviction->wait <= range.points[residency.last].nextOverlap;
}

bool Plan::push(unsigned bufferIndex, const Residency &residency) {
  const spaces::Buffer &buffer = program.buffers[bufferIndex];
  work += 4;
  if (buffer.mayOverlap &&
      !respectsOverlaps(buffer.ranges[residency.range], residency))
    return refuse(Reason::Overlaps);
  for (Claim claim : getClaims(program, buffer, residency))
    if (!hasRoom(claim.time, claim.bytes))
      return refuse(Reason::NoRoom);
  if (!addTransfers(getTransfers(buffer, residency)))
    return false;
  apply(buffer, residency, 1);
  assignments[bufferIndex].residencies.push_back(residency);
  return true;
}

void Plan::pop(unsigned bufferIndex) {
  const spaces::Buffer &buffer = program.buffers[bufferIndex];
  Residency residency = assignments[bufferIndex].residencies.pop_back_val();
  for (const Transfer &transfer : getTransfers(buffer, residency))
    apply(transfer, -1);
  apply(buffer, residency, -1);
}

bool Plan::set(unsigned bufferIndex, const Assignment &assignment) {
  const spaces::Buffer &buffer = program.buffers[bufferIndex];
  for (const Residency &residency : assignment.residencies) {
    if (!push(bufferIndex, residency)) {
      clear(bufferIndex);
      return false;
    }
  }
  if (!assignment.isWhole)
    return true;
  work += 4 * buffer.lifetime.size();
  for (Interval time : getLifetime(program, buffer, assignment))
    if (!hasRoom(time, getLoad(program, buffer.size, buffer.alignment)))
      return refuse(Reason::NoRoom);
  SmallVector<Transfer> transfers;
  for (const Replacement &replacement : assignment.replacements)
    transfers.push_back(getTransfer(program, replacement));
  if (!addTransfers(transfers))
    return false;
  applyWhole(buffer, assignment, 1);
  assignments[bufferIndex] = assignment;
  return true;
}

Assignment Plan::clear(unsigned bufferIndex) {
  Assignment old = assignments[bufferIndex];
  while (!assignments[bufferIndex].residencies.empty())
    pop(bufferIndex);
  for (const Replacement &replacement : old.replacements)
    apply(getTransfer(program, replacement), -1);
  if (old.isWhole)
    applyWhole(program.buffers[bufferIndex], old, -1);
  assignments[bufferIndex] = {};
  return old;
}

void Plan::setAll(const Assignments &all) {
  for (auto [index, assignment] : llvm::enumerate(all))
    if (!program.buffers[index].mustBeWhole)
      set(index, assignment);
}

//===- Overlaps.cpp - Accesses through overlapping buffers ----------------===//
//
// Such accesses limit how far a buffer's copies can move, and the copies of the
// overlapping buffers move too. So that two of them never cross, the earlier
// access gets all the steps up to the next one that conflicts with it.
//
//     step   write %y   ...   read %x   ...   read %w
//            |-- evict %y --|         |-- prefetch %w --|
//
//===----------------------------------------------------------------------===//

#include "Read/Reader.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

void Reader::readSharedAccesses() {
  if (program.hasThreads)
    return;
  DenseMap<Value, unsigned> bufferOf;
  for (auto [index, buffer] : llvm::enumerate(program.buffers))
    for (Value value : buffer.values)
      bufferOf[value] = index;
  for (auto [index, step] : llvm::enumerate(program.steps)) {
    for (const MemoryAccess &access : overlaps.getAccesses(step.op)) {
      if (overlaps.isExclusive(access.value))
        continue;
      SharedAccess shared{static_cast<unsigned>(index), access.value,
                          access.writes};
      if (auto own = bufferOf.find(access.value); own != bufferOf.end()) {
        shared.buffer = own->second;
        shared.mayLandLater =
            program.buffers[own->second].mayHaveResidencies() &&
            (access.writes || isa<memref::CopyOp, linalg::CopyOp>(step.op));
      }
      if (access.writes)
        sharedWrites.push_back(sharedAccesses.size());
      sharedAccesses.push_back(shared);
    }
  }
}

unsigned Reader::getSettledPosition(unsigned number, unsigned block,
                                    unsigned position) {
  const SharedAccess &access = sharedAccesses[number];
  if (!access.mayLandLater)
    return position + 1;
  ArrayRef<unsigned> steps = program.blocks[block].steps;
  auto [entry, isNew] =
      settledPositions.try_emplace({number, block}, steps.size() - 1);
  if (!isNew || position + 1 == steps.size())
    return entry->second;
  for (const SharedAccess &other : llvm::drop_begin(sharedAccesses, number)) {
    if (other.step > steps.back())
      break;
    if (other.step >= steps[position + 1] && other.buffer != access.buffer &&
        (access.writes || other.writes) &&
        overlaps.mayOverlap(access.value, other.value))
      return entry->second = *getPosition(other.step, block);
  }
  return entry->second;
}

OverlappingAccesses Reader::getOverlapping(unsigned index, unsigned block) {
  spaces::Buffer &buffer = program.buffers[index];
  Value root = buffer.members.front().value;
  OverlappingAccesses found;
  if (program.hasThreads || overlaps.isExclusive(root))
    return found;
  auto add = [&](unsigned number) {
    const SharedAccess &access = sharedAccesses[number];
    if (access.buffer == index || !overlaps.mayOverlap(root, access.value))
      return;
    buffer.mayOverlap = true;
    unsigned position = *getPosition(access.step, block);
    unsigned settled = getSettledPosition(number, block, position);
    found.all.add(position, settled);
    if (access.writes)
      found.writes.add(position, settled);
  };
  ArrayRef<unsigned> steps = program.blocks[block].steps;
  auto addAll = [&](auto &&numbers) {
    auto at = llvm::partition_point(numbers, [&](unsigned number) {
      return sharedAccesses[number].step < steps.front();
    });
    for (; at != numbers.end() && sharedAccesses[*at].step <= steps.back();
         ++at)
      add(*at);
  };
  if (llvm::any_of(buffer.uses, [](const Use &use) { return use.writes; }))
    addAll(llvm::seq<unsigned>(sharedAccesses.size()));
  else
    addAll(sharedWrites);
  return found;
}

void AccessSequence::add(unsigned position, unsigned settled) {
  entries.push_back(
      {position,
       std::max(settled, entries.empty() ? 0 : entries.back().settled)});
}

const AccessSequence::Entry *AccessSequence::find(unsigned position) const {
  return llvm::partition_point(
      entries, [&](const Entry &entry) { return entry.position < position; });
}

unsigned AccessSequence::getNext(unsigned position) const {
  const Entry *next = find(position);
  return next == entries.end() ? kNoPosition : next->position;
}

unsigned AccessSequence::getSettledPosition(unsigned position) const {
  const Entry *next = find(position);
  return next == entries.begin() ? 0 : std::prev(next)->settled;
}

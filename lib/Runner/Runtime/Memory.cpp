//===- Memory.cpp - The objects that addresses name -----------------------===//

#include "Runtime/Memory.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

/// Charged for each object, which keeps their numbers within an address.
static constexpr uint64_t kObjectOverhead = 256;
static constexpr uint64_t kMaxSharedBytes = uint64_t(1) << 30;

Memory::Memory(Monitor &monitor, Shadow &shadow, const Clocks &clocks)
    : monitor(monitor), shadow(shadow), clocks(clocks) {
  objects.push_back({monitor.launch.kernel->getLoc(), 0});
  for (Program::Global &global : monitor.program.arrays) {
    std::vector<char> &bytes = global.array.bytes;
    objects.push_back(
        {global.loc, static_cast<int64_t>(bytes.size()), bytes.data()});
  }
}

FailureOr<uint32_t> Memory::addObject(Actor actor, uint64_t bytes) {
  if (failed(monitor.spendBytes(actor, kObjectOverhead)))
    return failure();
  objects.push_back({monitor.getLoc(actor), static_cast<int64_t>(bytes)});
  return objects.size() - 1;
}

LogicalResult Memory::checkPlace(Actor actor, std::optional<int64_t> offset,
                                 uint64_t bytes) {
  const Point &point = monitor.getPoint(actor);
  if (point.placement == Placement::Missing)
    return monitor.reportBadInput(point.loc)
           << "the kernel has a plan, but this buffer has no offset";
  if (bytes > kMaxSharedBytes)
    return monitor.reportBadInput(point.loc)
           << "a shared buffer must have 0 to 2^30 bytes, but this has "
           << static_cast<int64_t>(bytes);
  std::optional<int64_t> arena = monitor.launch.arenaSize;
  if (offset && arena && bytes != 0 &&
      *offset + static_cast<int64_t>(bytes) > *arena)
    return monitor.reportFinding(actor, "out of bounds")
           << "makes a buffer of " << bytes << " bytes at offset " << *offset
           << " of an arena of " << *arena << " bytes";
  return success();
}

Address Memory::allocateShared(Actor actor, CallPath path, uint64_t bytes) {
  const Point &point = monitor.getPoint(actor);
  bytes = std::max<uint64_t>(bytes, point.size);
  std::optional<int64_t> offset;
  if (point.placement == Placement::InArena)
    offset = point.offset;
  else if (point.placement == Placement::InFrame)
    offset = point.offset + path.frame;
  if (failed(checkPlace(actor, offset, bytes)))
    return 0;

  bool isPerPath = point.reallocates || point.placement == Placement::InFrame;
  InstancesKey key{actor.point, isPerPath ? path.id : 0};
  Instances &all = instances[key];
  uint32_t index = 0;
  if (point.reallocates) {
    size_t threads = monitor.launch.getClusterThreads();
    if (all.next.empty() &&
        failed(monitor.spendBytes(actor, threads * sizeof(uint32_t))))
      return 0;
    all.next.resize(threads);
    index = all.next[actor.thread]++;
    unaligned.insert(key);
  }
  auto ranks = llvm::seq<uint32_t>(monitor.launch.getClusterBlocks());
  if (index == all.objects.size()) {
    all.objects.push_back(objects.size());
    for (uint32_t rank : ranks) {
      if (failed(addObject(actor, bytes)))
        return 0;
      objects.back().buffer = shadow.addBuffer(actor.point, offset, rank);
      objects.back().rank = rank;
    }
  }
  for (uint32_t rank : ranks) {
    Object &object = objects[all.objects[index] + rank];
    object.size = std::max<int64_t>(object.size, bytes);
  }
  return getBaseAddress(all.objects[index] + monitor.getRank(actor.thread));
}

Address Memory::mapToBlock(Actor actor, Address address, uint64_t rank) {
  uint64_t id = getObject(address);
  uint64_t blocks = monitor.launch.getClusterBlocks();
  if (id >= objects.size() || !objects[id].buffer)
    monitor.reportFinding(actor, "out of bounds")
        << "maps an address that is in no shared buffer";
  else if (rank >= blocks)
    monitor.reportFinding(actor, "out of bounds")
        << "maps an address to block " << rank << " of a cluster of " << blocks;
  else
    return getBaseAddress(id - objects[id].rank + rank) +
           getObjectOffset(address);
  return 0;
}

bool Memory::isRemote(Actor actor, Address address) const {
  const Object &object = objects[getObject(address)];
  return object.buffer && object.rank != monitor.getRank(actor.thread);
}

void Memory::recordRemote(Actor actor, uint32_t rank) {
  RemoteAccess access{actor.point, clocks.getTime(actor.thread)};
  bool isFirst =
      remoteAccesses.insert_or_assign({actor.thread, rank}, access).second;
  if (isFirst && llvm::none_of(monitor.getThreads(rank), [&](uint32_t owner) {
        return clocks.isOrdered(owner, 1, actor.thread);
      }))
    monitor.reportFinding(actor, "race")
        << "accesses the memory of block " << rank
        << " of its cluster, which may not have started";
}

void Memory::checkRemoteEnds() {
  for (const auto &entry : remoteAccesses) {
    uint32_t thread = entry.first.first;
    uint32_t rank = entry.first.second;
    if (llvm::any_of(monitor.getThreads(rank), [&](uint32_t owner) {
          return clocks.isOrdered(thread, entry.second.time, owner);
        }))
      continue;
    monitor.reportFinding({thread, entry.second.point}, "race")
        << "accesses the memory of block " << rank
        << " of its cluster, which may have ended";
    return;
  }
}

Address Memory::allocatePrivate(Actor actor, uint64_t bytes) {
  if (failed(monitor.spendBytes(actor, bytes)) ||
      failed(monitor.spendSteps(actor, bytes / 64)))
    return 0;
  FailureOr<uint32_t> id = addObject(actor, bytes);
  if (failed(id))
    return 0;
  Object &object = objects[*id];
  object.privateData.resize(bytes);
  object.data = object.privateData.data();
  return getBaseAddress(*id);
}

void Memory::free(Address address) {
  uint64_t id = getObject(address);
  if (id >= objects.size() || objects[id].privateData.empty())
    return;
  monitor.refundBytes(objects[id].size);
  objects[id] = {objects[id].loc, 0};
}

void Memory::alignInstances(ArrayRef<uint32_t> threads) {
  for (InstancesKey key : unaligned) {
    std::vector<uint32_t> &next = instances[key].next;
    uint32_t latest = 0;
    for (uint32_t thread : threads)
      latest = std::max(latest, next[thread]);
    for (uint32_t thread : threads)
      next[thread] = latest;
  }
  if (static_cast<int64_t>(threads.size()) ==
      monitor.launch.getClusterThreads())
    unaligned.clear();
}

LogicalResult Memory::checkBounds(Actor actor, Address address, uint64_t size) {
  uint64_t id = getObject(address);
  if (id == 0 || id >= objects.size())
    return monitor.reportFinding(actor, "out of bounds")
           << "accesses an address that is in no buffer";
  const Object &object = objects[id];
  int64_t offset = getObjectOffset(address);
  if (offset >= 0 && offset <= object.size &&
      size <= static_cast<uint64_t>(object.size - offset))
    return success();
  InFlightDiagnostic report = monitor.reportFinding(actor, "out of bounds");
  report << "accesses " << static_cast<int64_t>(size) << " bytes at offset "
         << offset << " of a buffer of " << object.size << " bytes";
  report.attachNote(object.loc) << "the buffer is made here";
  return report;
}

std::optional<Shadow::Range> Memory::getShared(Address address,
                                               uint64_t size) const {
  uint32_t buffer = objects[getObject(address)].buffer;
  if (!buffer)
    return std::nullopt;
  return Shadow::Range{buffer, getObjectOffset(address),
                       static_cast<int64_t>(size)};
}

LogicalResult Memory::checkAccess(Actor actor, Address address, uint64_t size) {
  if (failed(checkBounds(actor, address, size)))
    return failure();
  std::optional<Shadow::Range> shared = getShared(address, size);
  uint64_t position = shared ? shadow.getPosition(*shared) : address;
  uint64_t alignment = monitor.getPoint(actor).alignment;
  if (uint64_t excess = position & (alignment - 1))
    return monitor.reportFinding(actor, "misaligned")
           << "accesses an address that is " << excess << " past a multiple of "
           << alignment;
  if (isRemote(actor, address))
    recordRemote(actor, objects[getObject(address)].rank);
  return monitor.spendSteps(actor, shared ? size : size / 64);
}

LogicalResult Memory::read(Actor actor, Shadow::Kind kind, Address address,
                           uint64_t size, char *to) {
  if (failed(checkAccess(actor, address, size)))
    return failure();
  if (std::optional<Shadow::Range> range = getShared(address, size))
    return shadow.read(actor, kind, *range, to);
  std::copy_n(objects[getObject(address)].data + getObjectOffset(address), size,
              to);
  return success();
}

LogicalResult Memory::write(Actor actor, Shadow::Kind kind, Address address,
                            uint64_t size, const char *from, bool isAsync) {
  if (failed(checkAccess(actor, address, size)))
    return failure();
  if (std::optional<Shadow::Range> range = getShared(address, size))
    return shadow.write(actor, kind, *range, from, isAsync);
  std::copy_n(from, size,
              objects[getObject(address)].data + getObjectOffset(address));
  return success();
}

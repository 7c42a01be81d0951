//===- Transfers.cpp - Asynchronous copies and their waits ----------------===//

#include "Runtime/Transfers.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

using Kind = Shadow::Kind;

/// Charged for each pending access and each group, until its wait.
static constexpr uint64_t kRecordBytes = 128;

Transfers::Transfers(Monitor &monitor, Memory &memory, Shadow &shadow,
                     Clocks &clocks)
    : monitor(monitor), memory(memory), shadow(shadow), clocks(clocks) {}

LogicalResult Transfers::addPending(Actor actor, Kind kind, Address address,
                                    uint64_t size, PendingAccesses &accesses) {
  std::optional<Shadow::Range> range = memory.getShared(address, size);
  if (!range)
    return success();
  accesses.push_back(shadow.addPending(actor, kind, *range));
  return monitor.spendBytes(actor, kRecordBytes);
}

LogicalResult Transfers::startRead(Actor actor, Address source,
                                   MutableArrayRef<char> bytes,
                                   PendingAccesses &accesses) {
  if (bytes.empty())
    return success();
  if (failed(
          memory.read(actor, Kind::Read, source, bytes.size(), bytes.data())))
    return failure();
  return addPending(actor, Kind::Read, source, bytes.size(), accesses);
}

LogicalResult Transfers::startWrite(Actor actor, Address target,
                                    ArrayRef<char> bytes,
                                    PendingAccesses &accesses) {
  if (failed(memory.write(actor, Kind::Write, target, bytes.size(),
                          bytes.data(),
                          /*isAsync=*/true)))
    return failure();
  return addPending(actor, Kind::Write, target, bytes.size(), accesses);
}

LogicalResult Transfers::copy(Actor actor, Address source, Address target,
                              uint64_t read, uint64_t written,
                              PendingAccesses &accesses) {
  if (written == 0)
    return success();
  if (failed(memory.checkBounds(actor, target, written)))
    return failure();
  SmallVector<char> bytes(written);
  if (failed(startRead(actor, source, {bytes.data(), read}, accesses)))
    return failure();
  return startWrite(actor, target, bytes, accesses);
}

Transfers::Groups &Transfers::getGroups(Actor actor) {
  return queues[{actor.thread, monitor.getPoint(actor).queue}];
}

void Transfers::complete(const PendingAccesses &accesses, uint32_t thread) {
  for (auto handle : accesses)
    shadow.complete(handle, thread);
  monitor.refundBytes(accesses.size() * kRecordBytes);
}

void Transfers::startCopy(Actor actor, Address source, Address target,
                          uint64_t read, uint64_t written) {
  if (read > written) {
    monitor.reportFinding(actor, "out of bounds")
        << "copies " << static_cast<int64_t>(read) << " bytes into " << written;
    return;
  }
  (void)copy(actor, source, target, read, written, getOpenGroup(actor));
}

void Transfers::commitGroup(Actor actor) {
  Groups &groups = getGroups(actor);
  groups.closed.push_back(std::exchange(groups.open, {}));
  (void)monitor.spendBytes(actor, kRecordBytes);
}

void Transfers::waitForGroups(Actor actor, uint64_t remaining) {
  std::deque<PendingAccesses> &groups = getGroups(actor).closed;
  for (; groups.size() > remaining; groups.pop_front()) {
    complete(groups.front(), actor.thread);
    monitor.refundBytes(kRecordBytes);
  }
}

void Transfers::startDma(Actor actor, Address source, Address target,
                         uint64_t bytes, Address tag) {
  Dma dma{actor.thread, clocks.getTime(actor.thread)};
  // The transfer writes its tag too. A copy of nothing writes zeros.
  if (succeeded(copy(actor, source, target, bytes, bytes, dma.accesses)) &&
      succeeded(
          copy(actor, 0, tag, 0, monitor.getPoint(actor).size, dma.accesses)) &&
      succeeded(monitor.spendBytes(actor, kRecordBytes)))
    tags[tag].pending.push_back(std::move(dma));
}

/// Ends the transfers on the tag that the thread is sure to come after.
void Transfers::waitForDma(Actor actor, Address address) {
  if (failed(memory.checkBounds(actor, address, 1)))
    return;
  Tag &tag = tags[address];
  if (!tag.agent && memory.getShared(address, 1))
    tag.agent = clocks.addAgent();
  if (failed(monitor.spendSteps(actor, tag.pending.size() +
                                           tag.agent.value_or(0) / 16)))
    return;
  llvm::erase_if(tag.pending, [&](const Dma &dma) {
    if (!clocks.isOrdered(dma.thread, dma.time, actor.thread))
      return false;
    complete(dma.accesses, tag.agent.value_or(actor.thread));
    monitor.refundBytes(kRecordBytes);
    return true;
  });
  if (tag.agent) {
    Clocks::Pool completed;
    clocks.arrive(*tag.agent, completed);
    clocks.observe(actor.thread, completed.knowledge);
  } else if (tag.pending.empty()) {
    tags.erase(address);
  }
}

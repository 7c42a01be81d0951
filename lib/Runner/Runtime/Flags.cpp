//===- Flags.cpp - Threads that spin on atomics ---------------------------===//

#include "Runtime/Flags.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

Flags::Flags(Monitor &monitor, Memory &memory, Clocks &clocks,
             Scheduler &scheduler)
    : monitor(monitor), memory(memory), clocks(clocks), scheduler(scheduler),
      isUsed(llvm::any_of(
          monitor.program.points,
          [](const Point &point) { return point.hook == Hook::Spin; })),
      spinners(isUsed ? monitor.launch.getClusterThreads() : 0) {}

void Flags::noteChange() {
  ++changes;
  scheduler.noteChange();
}

void Flags::noteHook(Hook hook) {
  if (isUsed &&
      !llvm::is_contained({Hook::Tick, Hook::Check, Hook::ThreadId,
                           Hook::BlockId, Hook::Hide, Hook::Call, Hook::Return,
                           Hook::Load, Hook::AtomicLoad, Hook::AtomicStore,
                           Hook::Acquire, Hook::Spin},
                          hook))
    noteChange();
}

void Flags::noteAtomic(Actor actor, Address address, StringRef value) {
  if (!isUsed)
    return;
  std::tuple access(address, changes, value.str());
  if (monitor.getPoint(actor).hook == Hook::AtomicLoad) {
    lastRead = std::move(access);
    return;
  }
  if (access != lastRead)
    noteChange();
  auto [entry, isNew] = released.try_emplace(address);
  clocks.arrive(actor.thread, entry->second);
  if (isNew)
    (void)monitor.spendBytes(actor, sizeof(Clocks::Pool) +
                                        spinners.size() * sizeof(uint32_t));
}

void Flags::acquire(Actor actor, Address address) {
  const Launch &launch = monitor.launch;
  spinners[actor.thread].waitsForOthers |=
      !memory.getShared(address, 1) &&
      monitor.getBlock(launch.getClusterThreads() - 1) !=
          launch.getNumBlocks() - 1;
  if (auto entry = released.find(address); entry != released.end())
    clocks.observe(actor.thread, entry->second.knowledge);
}

void Flags::spin(Actor actor, bool repeats, const Carried &carried) {
  Spinner now{{actor.point, changes, carried}};
  Spinner last = std::exchange(spinners[actor.thread], now);
  if (!repeats)
    return;
  if (monitor.getPoint(actor).size && last.iteration == now.iteration &&
      !last.waitsForOthers)
    scheduler.park(actor);
  else
    scheduler.yield();
}

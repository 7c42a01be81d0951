//===- MBarriers.cpp - Barriers that count threads and bytes --------------===//

#include "Runtime/MBarriers.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

MBarriers::MBarriers(Monitor &monitor, Memory &memory, Shadow &shadow,
                     Clocks &clocks, Transfers &transfers, Scheduler &scheduler)
    : monitor(monitor), memory(memory), shadow(shadow), clocks(clocks),
      transfers(transfers), scheduler(scheduler) {}

void MBarriers::initialize(Actor actor, Address address, int64_t count) {
  auto [entry, isNew] = states.try_emplace(address);
  State &state = entry->second;
  if (!isNew && !use(actor, address))
    return;
  transfers.complete(state.ownBytes, actor.thread);
  uint32_t agent = isNew ? clocks.addAgent() : state.agent;
  int64_t threads = static_cast<uint32_t>(count);
  state = {actor, clocks.getTime(actor.thread), {}, agent, threads, threads};

  std::array<char, kMBarrierBytes> bytes = {};
  (void)transfers.startWrite(actor, address, bytes, state.ownBytes);
}

MBarriers::State *MBarriers::use(Actor actor, Address address) {
  if (failed(memory.checkBounds(actor, address, kMBarrierBytes)))
    return nullptr;
  auto entry = states.find(address);
  if (entry == states.end()) {
    monitor.reportFinding(actor, "uninitialized")
        << "uses an mbarrier that is not initialized";
    return nullptr;
  }
  State &state = entry->second;
  if (!clocks.isOrdered(state.initializer.thread, state.initializedAt,
                        actor.thread)) {
    InFlightDiagnostic race = monitor.reportFinding(actor, "race");
    race << "uses an mbarrier";
    race.attachNote(monitor.getLoc(state.initializer))
        << monitor.describe(state.initializer.thread)
        << " initializes it here, with no barrier between";
    return nullptr;
  }
  // Whoever takes the bytes after the invalidation must come after this too.
  if (auto range = memory.getShared(address, kMBarrierBytes))
    shadow.complete(shadow.addPending(actor, Shadow::Kind::Read, *range),
                    actor.thread);
  uint64_t cost = monitor.launch.getClusterThreads() + state.agent;
  return succeeded(monitor.spendSteps(actor, cost / 8)) ? &state : nullptr;
}

void MBarriers::invalidate(Actor actor, Address address) {
  State *state = use(actor, address);
  if (!state)
    return;
  transfers.complete(state->ownBytes, actor.thread);
  states.erase(address);
  std::array<char, kMBarrierBytes> bytes = {};
  (void)memory.write(actor, Shadow::Kind::Write, address, bytes.size(),
                     bytes.data());
}

void MBarriers::endPhaseIfComplete(State &state) {
  if (state.missingThreads != 0 || state.missingBytes != 0)
    return;
  transfers.complete(std::exchange(state.loads, {}), state.agent);
  clocks.arrive(state.agent, state.pool);
  state.ended = state.pool.knowledge;
  state.missingThreads = state.count;
  ++state.phase;
  for (uint32_t thread : state.waiting)
    clocks.observe(thread, state.ended);
  scheduler.wake(state.waiting);
  state.waiting.clear();
}

uint64_t MBarriers::arrive(Actor actor, Address address, int64_t bytes) {
  State *state = use(actor, address);
  if (!state)
    return 0;
  uint64_t phase = state->phase;
  clocks.arrive(actor.thread, state->pool);
  state->missingBytes += static_cast<int32_t>(bytes);
  --state->missingThreads;
  endPhaseIfComplete(*state);
  return phase;
}

void MBarriers::deliver(Actor actor, Address address, int64_t bytes,
                        const Transfers::PendingAccesses &accesses) {
  State *state = use(actor, address);
  if (!state)
    return;
  llvm::append_range(state->loads, accesses);
  state->missingBytes -= bytes;
  endPhaseIfComplete(*state);
}

bool MBarriers::testPhase(Actor actor, Address address, uint64_t phase) {
  State *state = use(actor, address);
  if (!state)
    return false;
  bool isOver = state->phase > phase;
  if (isOver)
    clocks.observe(actor.thread, state->ended);
  else
    scheduler.yield();
  return isOver;
}

void MBarriers::waitForParity(Actor actor, Address address, uint64_t parity) {
  State *state = use(actor, address);
  if (!state)
    return;
  if (state->phase % 2 != parity)
    return clocks.observe(actor.thread, state->ended);
  state->waiting.push_back(actor.thread);
  scheduler.sleep(actor);
}

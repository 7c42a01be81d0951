//===- Scheduler.cpp - Run a cluster's threads, and let them meet ---------===//

#include "Runtime/Scheduler.h"

#include <numeric>
#include <random>

using namespace mlir;
using namespace smem;
using namespace smem::execution;

/// What a change of thread costs, against one access.
static constexpr uint64_t kSwitchSteps = 100;

/// Mapping a stack costs more than most threads do, so stacks are kept.
static thread_local std::vector<std::unique_ptr<Fiber>> idleFibers;

Scheduler::Scheduler(Monitor &monitor, Memory &memory, Clocks &clocks,
                     uint64_t seed)
    : monitor(monitor), memory(memory), clocks(clocks),
      threads(monitor.launch.getClusterThreads()), ready(threads.size()),
      namedBarriers(monitor.launch.getClusterBlocks()) {
  std::iota(ready.begin(), ready.end(), 0);
  // Unlike std::shuffle, this is the same with every standard library.
  llvm::shuffle(ready.begin(), ready.end(), std::mt19937_64(seed));
  for (auto [rank, thread] : llvm::enumerate(ready))
    threads[thread].rank = rank;
}

void Scheduler::resume(KernelFunction kernel) {
  Thread &thread = threads[current];
  if (failed(monitor.spendSteps({current, thread.point}, kSwitchSteps)))
    return;
  if (!thread.fiber) {
    if (idleFibers.empty()) {
      thread.fiber = Fiber::create();
    } else {
      thread.fiber = std::move(idleFibers.back());
      idleFibers.pop_back();
    }
    if (!thread.fiber) {
      monitor.reportBadInput(monitor.launch.kernel->getLoc())
          << "there is no memory for the stacks of the threads";
      return;
    }
    thread.fiber->start(kernel);
  }
  thread.fiber->resume();
  thread.isFinished = thread.fiber->isIdle();
  if (thread.isFinished)
    idleFibers.push_back(std::move(thread.fiber));
}

void Scheduler::run(KernelFunction kernel) {
  for (; !ready.empty() && !monitor.isStopped(); ready.pop_front()) {
    current = ready.front();
    resume(kernel);
  }
  if (!monitor.isStopped())
    reportDeadlock();
  for (Thread &thread : threads) {
    if (!thread.fiber)
      continue;
    thread.fiber->cancel();
    idleFibers.push_back(std::move(thread.fiber));
  }
}

void Scheduler::switchIfDue() {
  if (monitor.isStopped())
    threads[current].fiber->exit();
  if (std::exchange(mustWait, false))
    threads[current].fiber->suspend();
}

void Scheduler::yield() {
  mustWait = true;
  ready.push_back(current);
}

void Scheduler::sleep(Actor actor) {
  mustWait = true;
  threads[current].point = actor.point;
  threads[current].team = {};
}

/// All of `team` if the current thread is the last of it to come, else none.
Scheduler::Threads Scheduler::meet(Actor actor, uint32_t path, Team team) {
  mustWait = true;
  Thread &thread = threads[current];
  thread.point = actor.point;
  thread.path = path;
  thread.team = team;
  auto meeting =
      meetings.try_emplace({actor.point, path, team.first, team.count}).first;
  meeting->second.push_back(current);
  if (meeting->second.size() < team.count)
    return {};
  Threads members = std::move(meeting->second);
  meetings.erase(meeting);
  return members;
}

void Scheduler::wake(Threads &members) {
  llvm::sort(members, [&](uint32_t a, uint32_t b) {
    return threads[a].rank < threads[b].rank;
  });
  llvm::append_range(ready, members);
}

void Scheduler::release(Threads &members, Clocks::Pool &pool) {
  Clocks::SharedKnowledge knowledge =
      std::make_shared<Clocks::Knowledge>(std::move(pool.knowledge));
  for (uint32_t member : members)
    clocks.leave(member, knowledge);
  memory.alignInstances(members);
  wake(members);
}

void Scheduler::passBarrier(Actor actor, uint32_t path, Team team) {
  Threads members = meet(actor, path, team);
  if (members.empty())
    return;
  Clocks::Pool pool;
  for (uint32_t member : members)
    clocks.arrive(member, pool);
  release(members, pool);
}

void Scheduler::passNamedBarrier(Actor actor, uint32_t path, uint64_t id,
                                 uint64_t count, bool waits) {
  auto &barriers = namedBarriers[monitor.getRank(current)];
  if (id >= barriers.size() || count == 0 || count % kWarpThreads != 0) {
    monitor.reportFinding(actor, "divergent barrier")
        << "names barrier " << id << " for " << count << " threads, but ids "
        << "are below 16 and counts are positive multiples of 32";
    return;
  }
  uint32_t base = monitor.getFirstThread(current);
  uint32_t first = llvm::alignDown(current - base, kWarpThreads);
  uint32_t lanes =
      std::min(monitor.launch.getNumThreads() - first, kWarpThreads);
  Threads warp = meet(actor, path, {base + first, lanes});
  if (warp.empty())
    return;

  NamedBarrier &barrier = barriers[id];
  if (barrier.arrived != 0 && barrier.expected != count) {
    monitor.reportFinding(actor, "divergent barrier")
        << "expects " << count << " threads at barrier " << id
        << ", where others expect " << barrier.expected;
    return;
  }
  barrier.expected = count;
  barrier.arrived += kWarpThreads;
  for (uint32_t member : warp) {
    clocks.arrive(member, barrier.pool);
    threads[member].team.count = 0;
  }
  if (waits)
    llvm::append_range(barrier.waiting, warp);
  else
    wake(warp);
  if (barrier.arrived == count) {
    release(barrier.waiting, barrier.pool);
    barrier = {};
  }
}

void Scheduler::exchange(Actor actor, uint32_t path, Team team,
                         uint64_t value) {
  threads[current].offered = value;
  Threads members = meet(actor, path, team);
  if (members.empty())
    return;
  auto values = std::make_shared<Values>(members.size());
  for (uint32_t member : members) {
    values->insert({member, threads[member].offered});
    threads[member].received = values;
  }
  wake(members);
}

uint64_t Scheduler::peek(uint64_t thread) const {
  return thread < threads.size() ? threads[current].received->lookup(thread)
                                 : 0;
}

/// No thread can run, so each that has not ended waits for one that will not
/// come.
void Scheduler::reportDeadlock() {
  auto stuck = llvm::find_if(
      threads, [](const Thread &thread) { return !thread.isFinished; });
  if (stuck == threads.end())
    return;
  Actor actor{static_cast<uint32_t>(stuck - threads.begin()), stuck->point};
  InFlightDiagnostic report = monitor.reportFinding(actor, "divergent barrier");
  Team team = stuck->team;
  for (size_t id = team.first;
       id < std::min<size_t>(team.first + team.count, threads.size()); ++id) {
    const Thread &other = threads[id];
    if (other.isFinished) {
      report << "waits for " << monitor.describe(id) << ", which has ended";
      return;
    }
    if (other.point != stuck->point || other.path != stuck->path) {
      report << "waits for " << monitor.describe(id)
             << ", which waits elsewhere";
      report.attachNote(monitor.program.points[other.point].loc)
          << (other.point == stuck->point ? "it came here through other calls"
                                          : "it waits here");
      return;
    }
  }
  report << "waits for threads or bytes that never arrive";
}

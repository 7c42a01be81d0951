//===- Scheduler.cpp - Run and synchronise a cluster's threads ------------===//

#include "Runtime/Scheduler.h"

#include <numeric>
#include <random>

using namespace mlir;
using namespace smem;
using namespace smem::runner;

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
  while (!ready.empty() && !monitor.isStopped()) {
    current = ready.front();
    ready.pop_front();
    resume(kernel);
    if (ready.empty())
      unpark();
    if (ready.empty() && monitor.launch.isForNvidia && !monitor.isStopped())
      excuseExitedWarps();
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
  unpark();
  ready.push_back(current);
}

void Scheduler::sleep(Actor actor) {
  mustWait = true;
  threads[current].point = actor.point;
  threads[current].team = {};
}

void Scheduler::park(Actor actor) {
  sleep(actor);
  parked.push_back(current);
}

void Scheduler::unpark() {
  if (!std::exchange(mayUnpark, false))
    return;
  wake(parked);
  parked.clear();
}

/// All of `team` if the current thread is the last of it to come, else none.
Scheduler::Threads Scheduler::gather(Actor actor, uint32_t path, Team team) {
  mustWait = true;
  Thread &thread = threads[current];
  thread.point = actor.point;
  thread.path = path;
  thread.team = team;
  auto entry =
      gathered.try_emplace({actor.point, path, team.first, team.count}).first;
  entry->second.push_back(current);
  if (entry->second.size() < team.count)
    return {};
  Threads members = std::move(entry->second);
  gathered.erase(entry);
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

/// The last warp of a block may be short.
Team Scheduler::getWarp(uint32_t thread) const {
  uint32_t first = llvm::alignDown(monitor.getLocalId(thread), kWarpThreads);
  return {monitor.getFirstThread(thread) + first,
          static_cast<uint32_t>(
              std::min(monitor.launch.getNumThreads() - first, kWarpThreads))};
}

LogicalResult Scheduler::reportOverlap(Actor actor, uint64_t id,
                                       const Arrival &other) {
  InFlightDiagnostic report = monitor.reportFinding(actor, "divergent barrier");
  report << "arrives at barrier " << id
         << ", which may still be counting for an earlier use";
  report.attachNote(monitor.program.points[other.point].loc)
      << monitor.describe(other.times.front().first)
      << " arrives here for that";
  return report;
}

/// A barrier counts any warp that comes, so one that is not ordered after the
/// barrier's last use could have been counted for that.
LogicalResult Scheduler::checkFollows(Actor actor, uint64_t id, Team warp) {
  auto lanes = llvm::seq(warp.first, warp.first + warp.count);
  auto isKnown = [&](std::pair<uint32_t, uint32_t> event) {
    return llvm::any_of(lanes, [&](uint32_t lane) {
      return clocks.isOrdered(event.first, event.second, lane);
    });
  };
  for (const Arrival &arrival :
       namedBarriers[monitor.getRank(current)][id].previous)
    if (llvm::none_of(arrival.times, isKnown))
      return reportOverlap({warp.first, actor.point}, id, arrival);
  return success();
}

/// For a barrier of the whole block, at which all of it has arrived or exited.
LogicalResult Scheduler::takeBarrierZero(Actor actor, Team block) {
  NamedBarrier &barrier = namedBarriers[monitor.getRank(current)].front();
  if (!barrier.arrivals.empty())
    return reportOverlap(actor, 0, barrier.arrivals.front());
  for (uint32_t first = 0; first < block.count; first += kWarpThreads)
    if (!threads[block.first + first].isFinished &&
        failed(checkFollows(actor, 0, getWarp(block.first + first))))
      return failure();
  barrier.previous.clear();
  return success();
}

void Scheduler::completeBarrier(Actor actor, Team team, Threads &members) {
  if (monitor.getPoint(actor).hook == Hook::Barrier &&
      team.count == monitor.launch.getNumThreads() &&
      failed(takeBarrierZero(actor, team)))
    return;
  Clocks::Pool pool;
  for (uint32_t member : members)
    clocks.arrive(member, pool);
  release(members, pool);
}

void Scheduler::passBarrier(Actor actor, uint32_t path, Team team) {
  Threads members = gather(actor, path, team);
  if (!members.empty())
    completeBarrier(actor, team, members);
}

/// The threads of those warps that have ended as a whole.
size_t Scheduler::countExited(Team block) const {
  size_t count = 0;
  for (uint32_t first = 0; first < block.count; first += kWarpThreads) {
    Team warp = getWarp(block.first + first);
    if (llvm::all_of(ArrayRef(threads).slice(warp.first, warp.count),
                     [](const Thread &thread) { return thread.isFinished; }))
      count += warp.count;
  }
  return count;
}

/// PTX releases a barrier that waits only for threads that have exited. It does
/// not promise to order their accesses, so they add nothing to the clocks.
void Scheduler::excuseExitedWarps() {
  for (auto [id, thread] : llvm::enumerate(threads)) {
    Team team = thread.team;
    if (thread.isFinished || team.count != monitor.launch.getNumThreads() ||
        monitor.program.points[thread.point].hook != Hook::Barrier)
      continue;
    auto entry =
        gathered.find({thread.point, thread.path, team.first, team.count});
    if (entry == gathered.end() ||
        entry->second.size() + countExited(team) != team.count)
      continue;
    Threads members = std::move(entry->second);
    gathered.erase(entry);
    current = id;
    return completeBarrier({current, thread.point}, team, members);
  }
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
  Team team = getWarp(current);
  Threads warp = gather(actor, path, team);
  if (warp.empty() || failed(checkFollows(actor, id, team)))
    return;

  NamedBarrier &barrier = barriers[id];
  if (!barrier.arrivals.empty() && barrier.expected != count) {
    monitor.reportFinding(actor, "divergent barrier")
        << "expects " << count << " threads at barrier " << id
        << ", where others expect " << barrier.expected;
    return;
  }
  for (const Arrival &earlier : barrier.arrivals)
    if (getWarp(earlier.times.front().first).first == team.first)
      return (void)reportOverlap(actor, id, earlier);
  barrier.expected = count;
  Arrival &arrival = barrier.arrivals.emplace_back(Arrival{actor.point});
  for (uint32_t member : warp) {
    arrival.times.emplace_back(member, clocks.getTime(member));
    clocks.arrive(member, barrier.pool);
    threads[member].team.count = 0;
  }
  if (waits)
    llvm::append_range(barrier.waiting, warp);
  else
    wake(warp);
  if (barrier.arrivals.size() * kWarpThreads == count) {
    release(barrier.waiting, barrier.pool);
    barrier = {0, {}, std::move(barrier.arrivals)};
  }
}

void Scheduler::exchange(Actor actor, uint32_t path, Team team,
                         uint64_t value) {
  threads[current].offered = value;
  Threads members = gather(actor, path, team);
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
  if (!parked.empty()) {
    monitor.reportFinding({parked.front(), threads[parked.front()].point},
                          "divergent barrier")
        << "spins on a value that no thread can still change";
    return;
  }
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

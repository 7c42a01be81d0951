//===- Machine.cpp - The GPU that compiled code calls ---------------------===//

#include "Runtime/Banks.h"
#include "Runtime/Flags.h"
#include "Runtime/Tiles.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

static constexpr size_t kMaxCallDepth = 256;
/// A thread that spins lets the others run after so many iterations.
static constexpr uint32_t kTicksPerTurn = 1 << 14;
/// What setting up a block costs, against one access.
static constexpr uint64_t kBlockSteps = 1000;
static constexpr uint64_t kPathBytes = 64;

namespace {

/// The state of one cluster, and the dispatch of its threads' calls.
class Machine {
public:
  using Words = std::array<uint64_t, 4>;

  /// Without `conflicts`, none are counted.
  Machine(Monitor &monitor, uint64_t seed, ConflictCounts *conflicts);
  void run(KernelFunction kernel);
  uint64_t call(uint32_t point, const Words &words);

private:
  struct Thread {
    SmallVector<CallPath, 4> paths = {{}};
    /// Its allocas, each with the depth of calls at which it was made.
    SmallVector<std::pair<size_t, Address>, 0> stack;
    Team group;
    uint32_t ticks = 0;
  };

  uint64_t dispatch(Actor actor, const Words &words);
  void enterCall(Actor actor);
  void access(Actor actor, Address address, uint64_t slot);

  Monitor &monitor;
  Clocks clocks;
  Shadow shadow;
  Memory memory;
  Transfers transfers;
  Scheduler scheduler;
  Flags flags;
  MBarriers mbarriers;
  Tiles tiles;
  std::optional<Banks> banks;
  std::vector<Thread> threads;
  /// By the caller's path and the call's point.
  DenseMap<std::pair<uint32_t, uint32_t>, uint32_t> pathIds;
};

} // namespace

static thread_local Machine *runningMachine = nullptr;

Machine::Machine(Monitor &monitor, uint64_t seed, ConflictCounts *conflicts)
    : monitor(monitor), clocks(monitor.launch.getClusterThreads()),
      shadow(monitor, clocks), memory(monitor, shadow, clocks),
      transfers(monitor, memory, shadow, clocks),
      scheduler(monitor, memory, clocks, seed),
      flags(monitor, memory, clocks, scheduler),
      mbarriers(monitor, memory, shadow, clocks, transfers, scheduler),
      tiles(monitor, memory, shadow, transfers, mbarriers),
      threads(monitor.launch.getClusterThreads()) {
  for (auto [id, thread] : llvm::enumerate(threads))
    thread.group = {monitor.getFirstThread(id),
                    static_cast<uint32_t>(monitor.launch.getNumThreads())};
  if (conflicts)
    banks.emplace(monitor, *conflicts);
}

void Machine::run(KernelFunction kernel) {
  scheduler.run(kernel);
  if (!monitor.isStopped())
    memory.checkRemoteEnds();
  if (banks)
    banks->finish();
}

void Machine::enterCall(Actor actor) {
  SmallVectorImpl<CallPath> &paths = threads[actor.thread].paths;
  if (paths.size() > kMaxCallDepth || !scheduler.hasRoomForCall()) {
    monitor.reportBadInput(monitor.getLoc(actor))
        << "calls are nested beyond the limit of " << kMaxCallDepth
        << ", or of a thread's stack";
    return;
  }
  auto [entry, isNew] =
      pathIds.insert({{paths.back().id, actor.point}, pathIds.size() + 1});
  paths.push_back(
      {entry->second, paths.back().frame + monitor.getPoint(actor).offset});
  if (isNew)
    (void)monitor.spendBytes(actor, kPathBytes);
}

void Machine::access(Actor actor, Address address, uint64_t slot) {
  const Point &point = monitor.getPoint(actor);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): all arguments are words.
  auto *value = reinterpret_cast<char *>(slot);
  bool reads = point.hook == Hook::Load || point.hook == Hook::AtomicLoad;
  Shadow::Kind kind = point.hook == Hook::Load    ? Shadow::Kind::Read
                      : point.hook == Hook::Store ? Shadow::Kind::Write
                                                  : Shadow::Kind::Atomic;
  // A failure has stopped the monitor.
  if (failed(reads ? memory.read(actor, kind, address, point.size, value)
                   : memory.write(actor, kind, address, point.size, value)))
    return;
  if (kind == Shadow::Kind::Atomic)
    flags.noteAtomic(actor, address, StringRef(value, point.size));
  if (!banks || point.hook == Hook::AtomicStore)
    return;
  std::optional<Shadow::Range> range = memory.getShared(address, point.size);
  if (range && !memory.isRemote(actor, address))
    banks->record(actor, threads[actor.thread].paths.back().id,
                  shadow.getPosition(*range));
}

uint64_t Machine::dispatch(Actor actor, const Words &words) {
  const Point &point = monitor.getPoint(actor);
  Thread &thread = threads[actor.thread];
  CallPath path = thread.paths.back();
  auto [a, b, c, d] = words;
  uint32_t first = monitor.getFirstThread(actor.thread);
  Team team{static_cast<uint32_t>(first + a), static_cast<uint32_t>(b)};
  if (banks && llvm::is_contained(
                   {Hook::Barrier, Hook::ClusterBarrier, Hook::NamedBarrier},
                   point.hook))
    banks->passBarrier(actor.thread);
  flags.noteHook(point.hook);
  switch (point.hook) {
  case Hook::Tick:
    if (succeeded(monitor.spendSteps(actor, point.size)) &&
        ++thread.ticks % kTicksPerTurn == 0)
      scheduler.yield();
    break;
  case Hook::Check:
    if (a) {
      auto [kind, text] = StringRef(point.message).split(": ");
      monitor.reportFinding(actor, kind) << "finds that " << text;
    }
    break;
  case Hook::ThreadId:
    return monitor.getLocalId(actor.thread);
  case Hook::BlockId:
    return monitor.getBlock(actor.thread);
  case Hook::Hide:
    return a;
  case Hook::Call:
    enterCall(actor);
    break;
  case Hook::Return:
    thread.paths.pop_back();
    while (!thread.stack.empty() &&
           thread.stack.back().first > thread.paths.size())
      memory.free(thread.stack.pop_back_val().second);
    break;
  case Hook::AllocateShared:
    return memory.allocateShared(actor, path, a);
  case Hook::AllocatePrivate:
    return memory.allocatePrivate(actor, a);
  case Hook::AllocateOnStack:
    thread.stack.emplace_back(thread.paths.size(),
                              memory.allocatePrivate(actor, a));
    return thread.stack.back().second;
  case Hook::Free:
    memory.free(a);
    break;
  case Hook::MapToBlock:
    return memory.mapToBlock(actor, a, b);
  case Hook::Load:
  case Hook::Store:
  case Hook::AtomicLoad:
  case Hook::AtomicStore:
    access(actor, a, b);
    break;
  case Hook::Acquire:
    flags.acquire(actor, a);
    break;
  case Hook::Spin:
    flags.spin(actor, a, {b, c, d});
    break;
  case Hook::Barrier:
    scheduler.passBarrier(actor, path.id, thread.group);
    break;
  case Hook::ClusterBarrier:
    scheduler.passBarrier(actor, path.id,
                          {0, static_cast<uint32_t>(threads.size())});
    break;
  case Hook::SetGroup:
    thread.group = team;
    break;
  case Hook::NamedBarrier:
  case Hook::NamedArrive:
    scheduler.passNamedBarrier(actor, path.id, a, b,
                               point.hook == Hook::NamedBarrier);
    break;
  case Hook::Exchange:
    scheduler.exchange(actor, path.id, team, c);
    break;
  case Hook::Peek:
    return scheduler.peek(first + a);
  case Hook::StartCopy:
    transfers.startCopy(actor, a, b, c, d);
    break;
  case Hook::CommitGroup:
    transfers.commitGroup(actor);
    break;
  case Hook::WaitForGroups:
    transfers.waitForGroups(actor, a);
    break;
  case Hook::StartDma:
    transfers.startDma(actor, a, b, c, d);
    break;
  case Hook::WaitForDma:
    transfers.waitForDma(actor, a);
    break;
  case Hook::InitMBarrier:
    mbarriers.initialize(actor, a, b);
    break;
  case Hook::InvalidateMBarrier:
    mbarriers.invalidate(actor, a);
    break;
  case Hook::Arrive:
    return mbarriers.arrive(actor, a, b);
  case Hook::TestPhase:
    return mbarriers.testPhase(actor, a, b);
  case Hook::WaitForParity:
    mbarriers.waitForParity(actor, a, b);
    break;
  case Hook::PushDimension:
    tiles.pushDimension(static_cast<int64_t>(a), static_cast<int64_t>(b));
    break;
  case Hook::DefineTensorMap:
    tiles.defineTensorMap(actor, a, b);
    break;
  case Hook::PushCoordinate:
    tiles.pushCoordinate(static_cast<int32_t>(a));
    break;
  case Hook::LoadTile:
    tiles.load(actor, a, b, c);
    break;
  case Hook::StoreTile:
    tiles.store(actor, a, b);
    break;
  case Hook::Multiply:
    return tiles.multiply(actor, a, b, c);
  case Hook::StoreAccumulator:
    tiles.storeAccumulator(actor, a, b, c);
    break;
  }
  return 0;
}

uint64_t Machine::call(uint32_t point, const Words &words) {
  Actor actor{scheduler.getCurrent(), point};
  uint64_t result = 0;
  if (succeeded(monitor.spendSteps(actor, 1)))
    result = dispatch(actor, words);
  scheduler.switchIfDue();
  return result;
}

uint64_t runner::callRuntime(uint64_t point, uint64_t a, uint64_t b, uint64_t c,
                             uint64_t d) {
  return runningMachine->call(point, {a, b, c, d});
}

RunResult runner::runGrid(Program &program, const Launch &launch,
                          const RunOptions &options, KernelFunction kernel) {
  Monitor monitor(program, launch, options);
  ConflictCounts conflicts;
  int64_t clusters = launch.getNumBlocks() / launch.getClusterBlocks();
  for (int64_t cluster = 0; cluster < clusters; ++cluster) {
    monitor.startCluster(cluster);
    if (failed(monitor.spendSteps({}, kBlockSteps * launch.getClusterBlocks())))
      break;
    Machine machine(monitor, options.seed + (cluster << 32),
                    options.countBankConflicts ? &conflicts : nullptr);
    llvm::SaveAndRestore running(runningMachine, &machine);
    machine.run(kernel);
    if (monitor.isStopped())
      break;
  }
  RunResult result{monitor.getVerdict()};
  if (!monitor.isStopped())
    result.bankConflicts = reportConflicts(program, conflicts);
  return result;
}

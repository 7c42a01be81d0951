//===- Runtime.cpp - The static runtime, and its hooks --------------------===//

#include "Session.h"

#include "llvm/ADT/ScopeExit.h"

#include <map>
#include <pthread.h>

using namespace smem;
using namespace smem::execution;
using llvm::createStringError;
using llvm::Error;

static void *track(void *memory, size_t bytes) {
  if (memory)
    currentSession->heap[memory] = bytes;
  return memory;
}

void *hooks::allocate(size_t bytes) {
  return track(std::malloc(std::max<size_t>(bytes, 1)), bytes);
}

void *hooks::allocateZeros(size_t count, size_t bytes) {
  return track(std::calloc(std::max<size_t>(count * bytes, 1), 1),
               count * bytes);
}

void hooks::release(void *memory) {
  if (memory && !currentSession->heap.erase(memory))
    currentSession->stop("the function frees memory that it has not allocated");
  std::free(memory);
}

void hooks::overflow(Descriptor<char, 1> *result, Descriptor<int64_t, 2> *table,
                     int64_t row, uint64_t bytes) {
  LiveSlab &slab =
      *llvm::find_if(currentSession->slabs, [&](const LiveSlab &one) {
        return one.table.data() == table->aligned;
      });
  HostMemory &spare = slab.spares[row];
  if (!spare.provide(bytes, slab.plan.alignment))
    currentSession->stop(kNoMemory, slab.plan.locations[row]);
  slab.hasOverflowed = true;
  *result = {
      spare.getData(), spare.getData(), 0, {static_cast<int64_t>(bytes)}, {1}};
}

void hooks::tick(int64_t op) {
  Session &session = *currentSession;
  Session::Clock::time_point now = Session::Clock::now();
  if (op < 0)
    session.opTimes[session.runningOp] += now - session.opStart;
  session.runningOp = op;
  session.opStart = now;
}

void hooks::failCheck(int64_t message) {
  currentSession->stop(currentSession->model.messages[message]);
}

/// The lowest address to which calls may take this thread's stack.
static uintptr_t findStackLimit() {
  constexpr size_t kReserve = 256 << 10;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return 0;
  void *lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest) + std::min(kReserve, size / 4);
}

int64_t hooks::hasStack() {
  static thread_local const uintptr_t limit = findStackLimit();
  // A fiber's stack may lie anywhere, so only one just below counts as spent.
  constexpr uintptr_t kReach = 1 << 20;
  return limit - reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) >
         kReach;
}

static Error serve(Session &session, function_ref<Error()> call) {
  if (session.isBusy.exchange(true))
    return createStringError(
        "this runtime is in another call; give each thread its own");
  auto done = llvm::scope_exit([&] { session.isBusy = false; });
  return call();
}

static void release(Session &session) {
  session.results.clear();
  session.holdsOutputs = false;
}

StaticRuntime::StaticRuntime(std::shared_ptr<const StaticModule> module) {
  const CompiledModel &model = *module->model;
  session = std::make_unique<Session>(std::move(module), model);
}

StaticRuntime::~StaticRuntime() = default;

Error StaticRuntime::run(ArrayRef<Tensor> positional,
                         ArrayRef<NamedTensor> named) {
  return serve(*session, [&] { return session->run(positional, named); });
}

std::future<Error> StaticRuntime::runAsync(std::vector<Tensor> positional) {
  return std::async(
      std::launch::async,
      [this, arguments = std::move(positional)] { return run(arguments); });
}

ArrayRef<Tensor> StaticRuntime::getResults() const { return session->results; }

Error StaticRuntime::releaseOutputs() {
  return serve(*session, [&] {
    release(*session);
    return Error::success();
  });
}

Error StaticRuntime::checkForLeaks() const {
  if (session->leakedBlocks == 0)
    return Error::success();
  return createStringError(
      "runs have left %zu buffers of %zu bytes in all unfreed",
      session->leakedBlocks, session->leakedBytes);
}

static Profile summarize(const Session &session, Session::Clock::duration all,
                         unsigned runs) {
  auto getMean = [&](Session::Clock::duration time) {
    return std::chrono::duration<double>(time).count() / runs;
  };
  Profile profile{
      session.model.ops, {}, getMean(all), getMean(all - session.codeTime)};
  std::map<std::string, double> kinds;
  for (auto [op, time] : llvm::zip(profile.ops, session.opTimes))
    kinds[op.name] += op.seconds = getMean(time);
  profile.kinds.assign(kinds.begin(), kinds.end());
  llvm::sort(profile.kinds,
             [](const auto &a, const auto &b) { return a.second > b.second; });
  return profile;
}

llvm::Expected<Profile> StaticRuntime::profile(ArrayRef<Tensor> positional,
                                               unsigned runs) {
  if (runs == 0)
    return createStringError("a profile needs at least one run");
  Profile profile;
  Error error = serve(*session, [&]() -> Error {
    auto done = llvm::scope_exit([&] { session->isProfiled = false; });
    session->opTimes.assign(session->model.ops.size(), {});
    session->codeTime = {};
    Session::Clock::time_point start;
    for (uint64_t count = 0; count <= runs; ++count) {
      session->isProfiled = count != 0;
      start = count == 1 ? Session::Clock::now() : start;
      if (Error failure = session->run(positional, {}))
        return failure;
      release(*session);
    }
    profile = summarize(*session, Session::Clock::now() - start, runs);
    return Error::success();
  });
  if (error)
    return error;
  return profile;
}

SlabFigures StaticRuntime::getFigures() const {
  if (session->slabs.empty())
    return {};
  const host::Slab &slab = session->slabs[0].plan;
  SlabFigures figures{
      slab.solution.peak, slab.solution.lowerBound,
      session->slabs.size() == 2 ? session->slabs[1].plan.solution.peak : 0};
  for (const solver::Buffer &buffer : slab.table.problem.buffers)
    figures.managedBytes += buffer.size;
  figures.buffers = slab.locations.size();
  figures.reusedBuffers = slab.countReused();
  return figures;
}

report::Report StaticRuntime::describe() const {
  SmallVector<host::Slab, 2> slabs;
  for (const LiveSlab &slab : session->slabs)
    slabs.push_back(slab.plan);
  return host::describe(slabs, session->model.name);
}

//===- Memory.h - The objects that addresses name ---------------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_MEMORY_H
#define SMEM_LIB_RUNNER_RUNTIME_MEMORY_H

#include "Runtime/Shadow.h"

#include "llvm/ADT/SetVector.h"

namespace smem::runner {

/// A chain of calls from the kernel.
struct CallPath {
  /// Equal in threads that came through the same calls. The kernel has 0.
  uint32_t id = 0;
  /// Where the innermost function's frame lies in the arena.
  int64_t frame = 0;
};

/// All memory as one cluster sees it. Every access is checked against the
/// bounds of its object, and shared ones also against the shadow.
class Memory {
public:
  Memory(Monitor &monitor, Shadow &shadow, const Clocks &clocks);

  /// The n-th run of an allocation in each thread gives the same instance.
  /// These give 0 after a report.
  Address allocateShared(Actor actor, CallPath path, uint64_t bytes);
  Address allocatePrivate(Actor actor, uint64_t bytes);
  /// Only a private buffer ends here: other threads may still use a shared one.
  void free(Address address);

  Address mapToBlock(Actor actor, Address address, uint64_t rank);
  /// For an address within bounds: whether another block has it.
  bool isRemote(Actor actor, Address address) const;
  /// A block's memory is there from the start of its first thread to the end of
  /// its last. A barrier must put each access by another block in between. Call
  /// this once all threads have ended.
  void checkRemoteEnds();

  /// After a barrier, `threads` agree on the next instance of each allocation,
  /// even if only some of them ran it before.
  void alignInstances(ArrayRef<uint32_t> threads);

  LogicalResult read(Actor actor, Shadow::Kind kind, Address address,
                     uint64_t size, char *to);
  LogicalResult write(Actor actor, Shadow::Kind kind, Address address,
                      uint64_t size, const char *from, bool isAsync = false);

  /// Whether these bytes are within one object; a finding if not.
  LogicalResult checkBounds(Actor actor, Address address, uint64_t size);
  /// For bytes within bounds. Nothing unless they are shared.
  std::optional<Shadow::Range> getShared(Address address, uint64_t size) const;

private:
  struct Object {
    Location loc;
    int64_t size;
    /// The contents of a global or private object.
    char *data = nullptr;
    std::vector<char> privateData;
    /// Of a shared object: its number in the shadow.
    uint32_t buffer = 0;
    /// Of its block. Each block of the cluster has one, and they are
    /// neighbours.
    uint32_t rank = 0;
  };

  /// One allocation, reached by one path.
  struct Instances {
    /// Those of the first block.
    SmallVector<uint32_t> objects;
    /// For each thread, which of them it gets next.
    std::vector<uint32_t> next;
  };
  using InstancesKey = std::pair<uint32_t, uint32_t>;

  struct RemoteAccess {
    uint32_t point;
    uint32_t time;
  };

  FailureOr<uint32_t> addObject(Actor actor, uint64_t bytes);
  LogicalResult checkPlace(Actor actor, std::optional<int64_t> offset,
                           uint64_t bytes);
  LogicalResult checkAccess(Actor actor, Address address, uint64_t size);
  /// An access to the memory of block `rank`.
  void recordRemote(Actor actor, uint32_t rank);

  Monitor &monitor;
  Shadow &shadow;
  const Clocks &clocks;
  std::vector<Object> objects;
  DenseMap<InstancesKey, Instances> instances;
  /// Those that were run since the last barrier of all threads.
  llvm::SetVector<InstancesKey> unaligned;
  /// The latest, by thread and rank.
  std::map<std::pair<uint32_t, uint32_t>, RemoteAccess> remoteAccesses;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_MEMORY_H

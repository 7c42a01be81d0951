//===- Transfers.h - Asynchronous copies and their waits --------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_TRANSFERS_H
#define SMEM_LIB_RUNNER_RUNTIME_TRANSFERS_H

#include "Runtime/Memory.h"

#include <deque>

namespace smem::runner {

/// A copy moves its bytes at once, and is in flight until its wait. Whatever
/// could tell when it really completes is then a race, so no moment needs to be
/// tried.
class Transfers {
public:
  using PendingAccesses = SmallVector<Shadow::PendingHandle, 2>;

  Transfers(Monitor &monitor, Memory &memory, Shadow &shadow, Clocks &clocks);

  /// These add an access of shared memory to `accesses`, to last until
  /// `complete`.
  LogicalResult startRead(Actor actor, Address source,
                          llvm::MutableArrayRef<char> bytes,
                          PendingAccesses &accesses);
  LogicalResult startWrite(Actor actor, Address target, ArrayRef<char> bytes,
                           PendingAccesses &accesses);
  void complete(const PendingAccesses &accesses, uint32_t thread);
  /// What the next commit of the point's queue closes.
  PendingAccesses &getOpenGroup(Actor actor) { return getGroups(actor).open; }

  /// The bytes that are written but not read are zeros.
  void startCopy(Actor actor, Address source, Address target, uint64_t read,
                 uint64_t written);
  void commitGroup(Actor actor);
  void waitForGroups(Actor actor, uint64_t remaining);

  void startDma(Actor actor, Address source, Address target, uint64_t bytes,
                Address tag);
  void waitForDma(Actor actor, Address address);

private:
  struct Groups {
    PendingAccesses open;
    std::deque<PendingAccesses> closed;
  };

  struct Dma {
    uint32_t thread;
    uint32_t time;
    PendingAccesses accesses;
  };

  struct Tag {
    std::vector<Dma> pending;
    /// For a tag that several threads can wait on: whom its transfers count as
    /// made by, once they are complete.
    std::optional<uint32_t> agent;
  };

  LogicalResult copy(Actor actor, Address source, Address target, uint64_t read,
                     uint64_t written, PendingAccesses &accesses);
  LogicalResult addPending(Actor actor, Shadow::Kind kind, Address address,
                           uint64_t size, PendingAccesses &accesses);
  Groups &getGroups(Actor actor);

  Monitor &monitor;
  Memory &memory;
  Shadow &shadow;
  Clocks &clocks;
  /// By thread and queue.
  std::map<std::pair<uint32_t, Queue>, Groups> queues;
  std::map<Address, Tag> tags;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_TRANSFERS_H

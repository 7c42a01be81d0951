//===- Remotes.cpp - Accesses to other blocks -----------------------------===//

#include "Runtime/Remotes.h"

using namespace smem;
using namespace smem::execution;

bool Remotes::holdsForAny(uint32_t rank,
                          function_ref<bool(uint32_t)> holds) const {
  uint32_t threads = monitor.launch.getNumThreads();
  return llvm::any_of(llvm::seq(rank * threads, (rank + 1) * threads), holds);
}

void Remotes::record(Actor actor, uint32_t rank) {
  Access access{actor.point, clocks.getTime(actor.thread)};
  bool isFirst = latest.insert_or_assign({actor.thread, rank}, access).second;
  if (isFirst && !holdsForAny(rank, [&](uint32_t owner) {
        return clocks.isOrdered(owner, 1, actor.thread);
      }))
    monitor.reportFinding(actor, "race")
        << "accesses the memory of block " << rank
        << " of its cluster, which may not have started";
}

void Remotes::checkEnds() {
  for (const auto &entry : latest) {
    uint32_t thread = entry.first.first;
    uint32_t rank = entry.first.second;
    if (holdsForAny(rank, [&](uint32_t owner) {
          return clocks.isOrdered(thread, entry.second.time, owner);
        }))
      continue;
    monitor.reportFinding({thread, entry.second.point}, "race")
        << "accesses the memory of block " << rank
        << " of its cluster, which may have ended";
    return;
  }
}

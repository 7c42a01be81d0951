//===- Monitor.h - The verdict and the limits of a run ----------*- C++ -*-===//

#ifndef SMEM_LIB_RUNNER_RUNTIME_MONITOR_H
#define SMEM_LIB_RUNNER_RUNTIME_MONITOR_H

#include "Program.h"

namespace smem::runner {

/// Who does something, and where in the program.
struct Actor {
  /// Counted over the cluster. Higher numbers stand for the tags of transfers.
  uint32_t thread;
  uint32_t point;
};

/// The first report ends the run.
class Monitor {
public:
  Monitor(Program &program, const Launch &launch, const RunOptions &options)
      : program(program), launch(launch), options(options),
        blockThreads(launch.getNumThreads()) {}

  void startCluster(int64_t linearId);
  /// Of the block of `thread`: its rank in the cluster, its first thread, and
  /// its linear id in the grid.
  uint32_t getRank(uint32_t thread) const {
    return thread < blockThreads ? 0 : thread / blockThreads;
  }
  uint32_t getFirstThread(uint32_t thread) const {
    return getRank(thread) * blockThreads;
  }
  int64_t getBlock(uint32_t thread) const;
  /// The linear id within its block.
  uint32_t getLocalId(uint32_t thread) const {
    return thread - getFirstThread(thread);
  }
  /// Those of the block with this rank.
  llvm::iota_range<uint32_t> getThreads(uint32_t rank) const {
    return llvm::seq(rank * blockThreads, (rank + 1) * blockThreads);
  }
  Verdict getVerdict() const { return verdict; }
  bool isStopped() const { return verdict != Verdict::Clean; }

  const Point &getPoint(Actor actor) const {
    return program.points[actor.point];
  }
  Location getLoc(Actor actor) const { return getPoint(actor).loc; }
  /// Such as "thread (1, 0, 0)", with its block if there are clusters.
  std::string describe(uint32_t thread) const;

  /// Starts the report "KIND: thread (x, y, z) of block (x, y, z) ".
  mlir::InFlightDiagnostic reportFinding(Actor actor, StringRef kind);
  mlir::InFlightDiagnostic reportBadInput(Location loc);

  LogicalResult spendSteps(Actor actor, uint64_t count) {
    steps += count;
    return steps <= nextCheck ? mlir::success() : checkSteps(actor);
  }
  /// Counts what the cluster's buffers and their records take on the host.
  LogicalResult spendBytes(Actor actor, uint64_t count);
  void refundBytes(uint64_t count) { bytes -= count; }

  Program &program;
  const Launch &launch;

private:
  std::string describeBlock(uint32_t thread) const;
  LogicalResult checkSteps(Actor actor);

  const RunOptions &options;
  uint32_t blockThreads;
  Verdict verdict = Verdict::Clean;
  int64_t cluster = 0;
  uint64_t steps = 0;
  uint64_t nextCheck = 0;
  uint64_t bytes = 0;
};

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_RUNTIME_MONITOR_H

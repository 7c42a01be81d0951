//===- Trials.h - Let the planner measure a rewritten kernel ----*- C++ -*-===//

#ifndef SMEM_LIB_MULTIBUFFER_TRIALS_H
#define SMEM_LIB_MULTIBUFFER_TRIALS_H

#include "Depths.h"
#include "smem/Analysis/Options.h"
#include "smem/Models/Unplanned.h"

#include <map>

namespace smem::multibuffer {

struct Measurement {
  /// The ops that it names are gone.
  MemoryLayout layout;
  /// No placement makes `layout.bytes` lower than this.
  int64_t leastBytes;
  /// Other buffers span slots, which lowering then makes into one object.
  bool joinsSlots;
};

/// During a trial, the kernel has a rewritten copy of its body. So the planner
/// finds its launches and its targets where they always are.
class Trials {
public:
  using Rewrite = std::function<void(const Depths &, const mlir::IRMapping &)>;

  /// The pass runs on `top`. A kernel that `hasCallees` is planned with it all.
  Trials(Operation *kernel, Operation *top, bool hasCallees,
         AllocationOptions options, Rewrite rewrite);

  /// Null if the planner refuses the kernel.
  const Measurement *measure(const Depths &depths);
  /// For a rewriting that has changed.
  void forget() { results.clear(); }
  /// What the planner has then said.
  StringRef getError(const Depths &depths) const {
    return results.at(depths).error;
  }

private:
  struct Result {
    std::optional<Measurement> measurement;
    std::string error;
  };
  std::optional<Measurement> plan();

  Operation *kernel;
  Operation *top;
  bool hasCallees;
  AllocationOptions options;
  Rewrite rewrite;
  std::map<Depths, Result> results;
};

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_TRIALS_H

//===- Fills.h - The loops that can be multi-buffered -----------*- C++ -*-===//
//
// A buffer's *fill* is the ops that write it, in one iteration of a loop,
// before anything reads it. A *ring* of d *stages* has d slots for the buffer,
// so the fill can run d - 1 iterations ahead:
//
//                                  fill(0) ... fill(d - 2)
//     for i {                      for i {
//       fill(i)                      wait for fill(i)
//       barrier            =>        barrier
//       compute(i)                   start fill(i + d - 1)
//       barrier                      compute(i)
//     }                            }
//
// The one barrier shows fill(i) to all threads, and frees the slot that
// compute(i - 1) has read.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_MULTIBUFFER_FILLS_H
#define SMEM_LIB_MULTIBUFFER_FILLS_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Target/Target.h"

#include "llvm/ADT/SetVector.h"

namespace smem::multibuffer {

/// How a kernel's threads copy asynchronously.
struct CopyEngine {
  bool hasCpAsync = false;
  /// As in `Target`.
  int64_t ldsLoadBytes = 0;
  /// Those of a block, if the kernel declares them.
  int64_t threads = 0;
  /// The code after a loop may not reuse its slots.
  bool keepsSlotsApart = false;
};

/// On AMD, the most iterations that are unrolled to tell a loop's slots apart.
inline constexpr int64_t kMaxUnrolled = 32;

/// A workgroup buffer, as the IR names it.
struct BufferRoot {
  /// The allocation or attribution, or else the symbol of a global.
  Value value;
  Attribute global;

  bool is(Value other) const;
  /// Whether `other` is the buffer, or comes from it through views alone.
  bool holds(Value other) const;
};

struct FillWrite {
  Operation *op;
  /// The operand through which it writes.
  Value target;
  /// Each run of adjacent bytes starts at a multiple of this in the buffer.
  int64_t alignment = 1;
  /// It copies a view that all threads agree on, so they can share the work.
  bool isCooperative = false;
  /// Its operands are subviews, and over all threads it copies their sources.
  bool isDistributed = false;
};

struct Fill {
  BufferRoot root;
  mlir::MemRefType type;
  Location loc;
  int64_t bytes;
  int64_t alignment;
  std::optional<int64_t> fixedStages;

  /// In the order of the text.
  SmallVector<FillWrite, 1> writes;
  /// Earlier writes whose bytes those all replace.
  SmallVector<Operation *, 0> deadWrites;
  /// The writes, the ops of the loop that they depend on, and those around.
  llvm::SetVector<Operation *> slice;
  /// The positions of the loop-carried values that the slice needs.
  SmallVector<unsigned, 0> carried;
  /// The ops of the loop's body that must follow a barrier within the fill.
  SmallVector<Operation *, 0> afterBarrier;
  /// The first op of the loop's body that needs the contents.
  Operation *firstUse = nullptr;

  /// For a fill by TMA: the op that announces its bytes to the mbarrier.
  Operation *expectation = nullptr;
  /// On AMD: how many loads each wave starts at least.
  int64_t loadsPerWave = 0;
  /// On AMD: the loops of the fill that all threads run equally often, inner
  /// ones first.
  SmallVector<std::pair<Operation *, int64_t>, 0> tripCounts;
  /// TMA or wgmma reads the buffer.
  bool isReadByProxy = false;
  /// Memory that the slice reads may be written before or after the loop.
  bool isSourceWrittenBefore = false;
  bool isSourceWrittenAfter = false;

  int64_t getSlotBytes() const {
    return static_cast<int64_t>(llvm::alignTo(bytes, alignment));
  }
};

struct FilledLoop {
  /// An `scf.for` or an `affine.for`.
  Operation *op;
  std::optional<int64_t> tripCount;
  SmallVector<Fill, 2> fills;
};

/// Why a buffer of a loop keeps its one stage.
struct Refusal {
  Operation *loop;
  Location buffer;
  std::string reason;
  /// The op that the reason speaks of, if any.
  std::optional<Location> culprit;
};

struct FoundLoops {
  /// Outer loops come first.
  SmallVector<FilledLoop, 1> loops;
  SmallVector<Refusal, 0> refusals;
};

/// `provesOverwrites` and `target` are as for `Interference`.
FoundLoops findLoops(const FunctionAnalysis &analysis, CopyEngine engine,
                     bool provesOverwrites, const Target *target);

/// The `changed` loops have rings for other buffers.
void remarkOnRefusals(ArrayRef<Refusal> refusals,
                      const DenseSet<Operation *> &changed);
/// Speaks of those that no loop fills, where users may have expected one to.
void remarkOnOtherBuffers(const FunctionAnalysis &analysis,
                          const FoundLoops &found);

/// `depths` has an entry for each fill of each loop. If `kernel` has a copy of
/// the body that `loops` describe, `mapping` leads there.
void rewriteKernel(Operation *kernel, ArrayRef<FilledLoop> loops,
                   ArrayRef<int64_t> depths, CopyEngine engine,
                   const mlir::IRMapping &mapping);

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_FILLS_H

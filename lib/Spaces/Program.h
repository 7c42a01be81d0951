//===- Program.h - A function as the planner sees it ------------*- C++ -*-===//
//
// Each block is a sequence of *steps*: the ops that matter to memory. An op
// with regions is one step of its block. Copies start and end between steps, so
// for a copy, *position* p is the point just before step p.
//
// A *live range* follows one buffer, or one tile of it, along one block. Its
// *use points* are the steps that access it. During a *residency*, which runs
// from one use point to the same or a later one, the contents are in fast
// memory. At all other times they are at the range's *home*, in slow memory.
//
//     position   0          1       2       3       4
//     step       ...        read    write   ...     return
//     %a         prefetch   [ residency ]   evict
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_SPACES_PROGRAM_H
#define SMEM_LIB_SPACES_PROGRAM_H

#include "smem/Solver/Problem.h"
#include "smem/Spaces/Cost.h"

namespace smem::spaces {

/// A point in program order. Node n of the flow graph has three: evictions end
/// at 3n, prefetches start at 3n + 1, and the op runs at 3n + 2.
using Moment = int64_t;
using solver::Interval;

/// Greater than any position.
inline constexpr unsigned kNoPosition = ~0U;

struct OpStep {
  Operation *op;
  unsigned block;
  unsigned position;
  /// The op's nodes.
  unsigned first, last;
  /// With every buffer that the planner may move in slow memory.
  Work work;
  /// The arithmetic between this step and the next.
  Time trailing = 0;

  /// The first moment of its position.
  Moment getEntry() const { return Moment{3} * first; }
  Interval getSpan() const { return {getEntry() + 2, Moment{3} * last + 3}; }
};

struct BlockInfo {
  Block *ir;
  /// The last is the terminator.
  std::vector<unsigned> steps;
  std::optional<unsigned> parent;
  /// For each run of the parent step, and for each call.
  double runs = 1;
  double totalRuns = 1;
  unsigned depth = 0;
  /// Copies can be inserted, since all threads pass each position together.
  bool allowsCopies = false;
  /// Some live range may be prefetched in the previous iteration.
  bool wraps = false;
  /// For each position, the time before it if all accesses were fast.
  std::vector<Time> elapsed;

  unsigned getLastPosition() const { return steps.size() - 1; }
};

struct Use {
  mlir::OpOperand *operand;
  unsigned step;
  double bytes = 0;
  bool reads = false;
  bool writes = false;
  bool frees = false;
  /// It writes all of the operand.
  bool overwrites = false;
  bool takesEitherSpace = false;
};

struct UsePoint {
  unsigned position;
  /// Indices into the buffer's uses.
  SmallVector<unsigned, 1> uses;
  /// For one run of the block.
  double bytes = 0;
  bool writes = false;
  bool canBeFast = true;
  bool needsContents = false;
  bool isNeededAfter = false;
  /// Afterwards every byte may be read.
  bool fills = false;
  /// The first position at which the home has the contents that it needs.
  unsigned earliest = 0;
  /// The next steps that may access, and that may write, the same bytes through
  /// an overlapping buffer.
  unsigned nextOverlap = kNoPosition;
  unsigned nextOverlappingWrite = kNoPosition;

  /// Whether a residency can extend to `next`, given whether it is written.
  bool canHoldUntil(const UsePoint &next, bool isWritten) const {
    return (isWritten ? nextOverlap : nextOverlappingWrite) > next.position;
  }
};

struct LiveRange {
  unsigned block;
  Value home;
  int64_t size;
  /// A layer is the whole buffer, or the tiles of one view, in one block.
  /// Residencies of different layers of a buffer cannot overlap in time.
  unsigned layer;
  /// Outer ranges have lower ranks, and whole buffers lower ones than tiles.
  unsigned rank;
  std::vector<UsePoint> points;
  /// It is a tile that a loop only reads, at an address known one iteration
  /// early.
  bool wraps = false;
  /// Its contents are the same in every call.
  bool isConstant = false;
};

enum class Reason {
  None,
  Pinned,
  TooLarge,
  NoFixedSize,
  Escapes,
  Aliased,
  Overlaps,
  Instances,
  Forbidden,
  NoRoom,
  CopyLimits,
  LittleUse,
  NoGain,
};

/// What follows "it stays in slow memory: ".
StringRef explain(Reason reason);

/// Several allocations are one buffer if a value may be any of them.
struct Buffer {
  struct Member {
    /// Null for scratch.
    Value value;
    /// From the start of the buffer.
    int64_t offset;
  };

  Location loc;
  /// The fast memory, as its types spell it if they have it.
  Attribute fast;
  SmallVector<Member, 1> members;
  /// The members, and all their views and phis.
  SmallVector<Value> values;
  int64_t size = 0;
  int64_t alignment = 1;
  std::optional<int64_t> pinnedOffset;
  /// In the order of their nodes.
  std::vector<Use> uses;
  /// By rank, and the ranges of a layer together.
  std::vector<LiveRange> ranges;
  /// When it needs its bytes, if it is in fast memory for all its life.
  std::vector<Interval> lifetime;
  bool canBeWhole = false;
  bool mustBeWhole = false;
  /// It is in fast memory already, and cannot leave. It has no uses here.
  bool isFixed = false;
  /// An argument or a global.
  bool isExternal = false;
  /// A branch, a loop or a select passes it on.
  bool hasPhis = false;
  /// An allocation of it may run again.
  bool reallocates = false;
  /// What keeps it, or all but its tiles, in slow memory.
  Reason reason = Reason::None;
  /// Accesses to overlapping buffers limit its residencies.
  bool mayOverlap = false;

  /// Nothing ties it to either memory, or to another buffer.
  bool isUnconstrained() const {
    return !mustBeWhole && !hasPhis && reason == Reason::None;
  }
  bool mayHaveResidencies() const {
    return !mustBeWhole && !hasPhis && !uses.empty() &&
           (reason == Reason::None || reason == Reason::NoFixedSize);
  }
};

/// A synchronous copy that may become an asynchronous one.
struct SyncCopy {
  unsigned step;
  unsigned source, target;
  bool isTargetFast;
  int64_t size;
  /// The positions between which it may be in flight.
  unsigned earliest, latest;
};

struct Program {
  Operation *function;
  bool hasThreads;
  int64_t capacity;
  Moment end;
  std::vector<OpStep> steps;
  /// Each comes after the one around it.
  std::vector<BlockInfo> blocks;
  std::vector<Buffer> buffers;
  std::vector<SyncCopy> copies;

  const OpStep &getStep(unsigned block, unsigned position) const {
    return steps[blocks[block].steps[position]];
  }
};

/// The bytes that `size` takes among other buffers.
inline int64_t getLoad(const Program &program, int64_t size,
                       int64_t alignment) {
  auto padded = static_cast<int64_t>(llvm::alignTo(size, alignment));
  return std::min(padded, std::max(size, program.capacity));
}

/// `model` is that of the fast memory, and of the module. Nothing after an
/// error.
std::optional<Program> readProgram(Model &model, Operation *function,
                                   const Machine &machine, int64_t capacity);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_PROGRAM_H

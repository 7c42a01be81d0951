//===- Report.h - Where the memory went -------------------------*- C++ -*-===//
//
// A plain description of a plan, and its forms for people and programs.
// docs/kernels.md says what each figure means.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_REPORT_REPORT_H
#define SMEM_REPORT_REPORT_H

#include "smem/Solver/Halves.h"

#include <string>
#include <string_view>

namespace smem::report {

struct SourceLine {
  std::string file;
  /// Both from 1, or 0 if unknown.
  unsigned line = 0;
  unsigned column = 0;
  /// Empty until `addSourceText` finds it.
  std::string text;
};

/// From the innermost call outwards. Empty if unknown.
using Location = std::vector<SourceLine>;

/// Steps count the ops that matter to memory in program order. Ops that may run
/// at the same moment share one.
struct Op {
  std::string name;
  int64_t step = 0;
  Location location;
};

enum class Access { Read, Write, Update, Start, End };

struct Use {
  /// An index into `Arena::ops`, as in `LivenessReason`.
  unsigned op;
  Access access;
};

enum class Cause {
  Unused,
  LastRead,
  /// Nothing reads what it writes.
  LastWrite,
  /// The op reads the buffer in a later iteration.
  Loop,
  Wait,
  /// The op starts an asynchronous access that no wait is known to end.
  NoWait,
  Escape,
  /// Other blocks, or code that we cannot see, can reach the buffer.
  Exposed,
  UnknownOp,
  /// The buffer is the op's scratch, or the frame of a call.
  OwnOp,
  /// A global, which the next call of a function may read.
  LaterCall,
  /// Threads may be at different places around the op.
  Divergence,
  /// The op runs at the same time as other regions.
  Concurrency,
};

/// One reason for which a buffer lives as long as it does.
struct LivenessReason {
  Cause cause;
  std::optional<unsigned> op;
};

enum class Kind { Allocation, Attribution, Global, Scratch, Frame, Row };

struct Buffer {
  /// May be empty.
  std::string name;
  Kind kind = Kind::Allocation;
  /// What it is for, if more is known than its kind.
  std::string purpose;
  Location location;
  int64_t size = 0;
  int64_t alignment = 1;
  int64_t offset = 0;
  /// The lanes that it takes in tensor memory.
  solver::Half half = solver::Half::Both;
  bool isPinned = false;
  bool isLiveAtPeak = false;
  /// If only some of its bytes are live there: how many.
  std::optional<int64_t> bytesAtPeak;
  /// For a frame, an index into `Report::callees`.
  std::optional<unsigned> callee;
  /// In steps.
  std::vector<solver::Interval> lifetime;
  std::vector<solver::Window> windows;
  std::vector<Use> uses;
  /// The first says where its life ends.
  std::vector<LivenessReason> reasons;

  int64_t getPeakBytes() const {
    return isLiveAtPeak ? bytesAtPeak.value_or(size) : 0;
  }
};

struct Barrier {
  /// An added one goes just before this step, and the author's is at it.
  int64_t step;
  bool isAdded;
  bool isFence;
};

/// A placement was found that has `bytes` fewer than `Arena::leastBytes`, with
/// each of `buffers` smaller by `shrinkBy`, or gone if it has no more.
struct Saving {
  std::vector<unsigned> buffers;
  int64_t bytes = 0;
  int64_t shrinkBy = 0;
};

/// What the planner assumes where it can prove nothing better.
enum class Assumption {
  Escape,
  Exposure,
  UnknownOp,
  NoWait,
  /// Writes that may cover a buffer leave its old contents live.
  PartialWrite,
  /// As PartialWrite, for want of the block size.
  BlockSize,
  Divergence,
  WaitingThreads,
  UnknownCallers,
};

/// A conservative assumption that costs bytes.
struct Doubt {
  Assumption assumption;
  /// The op to blame.
  Op op;
  /// The size of the arena without the assumption.
  int64_t bytesWithout = 0;
  /// That size is only reached without the other doubts as well.
  bool needsOthers = false;
};

struct Occupancy {
  int64_t blocks = 0;
  /// How many bytes must go for more blocks; nothing if no number would do.
  std::optional<int64_t> bytesToNext;
  int64_t nextBlocks = 0;
  /// How many bytes may come before a block is lost.
  int64_t spareBytes = 0;
};

/// Memory that a kernel takes, and that we do not place.
struct Unplanned {
  Op op;
  int64_t bytes;
};

/// From the step of a copy's start to that of its wait.
struct Move {
  bool isEviction;
  int64_t start;
  int64_t wait;
  int64_t bytes;
};

/// A buffer that `smem-assign-spaces` has decided on.
struct Assigned {
  std::string name;
  Location location;
  std::optional<int64_t> size;
  /// Indices into `Arena::buffers`: its intervals in fast memory.
  std::vector<unsigned> residencies;
  std::vector<Move> moves;
  bool isKeptBetweenCalls = false;
  /// Why it is never in fast memory; else empty.
  std::string reason;
};

struct Assignment {
  /// Simulated.
  double nanoseconds = 0;
  std::optional<double> nanosecondsBefore;
  std::vector<Assigned> buffers;
};

/// The depth that `smem-multi-buffer` has given to a buffer of a loop.
struct Ring {
  std::string name;
  Location location;
  int64_t stages = 1;
  int64_t stageBytes = 0;
  /// How many more bytes the kernel would take with one more stage.
  std::optional<int64_t> nextStageBytes;
  /// Why it has no more stages.
  std::string limitedBy;
};

/// The memory of a kernel or of a problem, or the frame of a callee.
struct Arena {
  std::string name;
  /// The function's op. Empty for a problem.
  std::string op;
  Location location;
  std::string space;

  int64_t bytes = 0;
  int64_t lowerBound = 0;
  /// The smallest placement that was found, which need not be this one.
  int64_t leastBytes = 0;
  int64_t bytesWithoutReuse = 0;
  /// The bytes that conservative assumptions about lifetimes cost, at most.
  int64_t conservativeBytes = 0;
  std::vector<Doubt> doubts;
  std::vector<Unplanned> unplanned;

  std::string target;
  std::optional<int64_t> limit;
  std::optional<Occupancy> occupancy;
  /// Those in callees count too.
  int64_t barriersAdded = 0;
  int64_t fencesAdded = 0;

  std::vector<Op> ops;
  std::vector<Buffer> buffers;
  /// In the order of their steps.
  std::vector<Barrier> barriers;
  /// The largest first.
  std::vector<Saving> savings;
  /// False if there were too many buffers to try each that might save bytes.
  bool hasAllSavings = true;
  std::vector<std::string> notes;
  std::optional<Assignment> assignment;
  std::vector<Ring> rings;
  /// One entry if the kernel allocates tensor memory. Its sizes and offsets
  /// count columns, and of its figures only `bytes`, `leastBytes` and `limit`
  /// hold.
  std::vector<Arena> tensorMemory;

  bool isProvenLeast() const { return bytes == lowerBound && doubts.empty(); }
  int64_t getUnplannedBytes() const;
  bool isWithinLimit() const {
    return !limit || bytes + getUnplannedBytes() <= *limit;
  }
  /// In both memories.
  bool fits() const;
  /// The sum of the buffers that are live at the peak.
  int64_t getPeakBytes() const;
  /// The bytes that no buffer ever takes.
  int64_t getPadding() const;
};

struct Report {
  std::vector<Arena> kernels;
  std::vector<Arena> callees;

  bool fits() const;
};

/// `all`, `lower` or `upper`.
const char *getName(solver::Half half);

enum class Format { Text, Json, Html };

/// Reads `text`, `json` or `html`.
std::optional<Format> parseFormat(std::string_view name);
/// By the extension `.txt`, `.json`, `.html` or `.htm`.
std::optional<Format> guessFormat(std::string_view path);

std::string render(const Report &report, Format format);

} // namespace smem::report

#endif // SMEM_REPORT_REPORT_H

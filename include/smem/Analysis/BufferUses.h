//===- BufferUses.h - What a function does to buffers -----------*- C++ -*-===//

#ifndef SMEM_ANALYSIS_BUFFERUSES_H
#define SMEM_ANALYSIS_BUFFERUSES_H

#include "smem/Analysis/Aliases.h"
#include "smem/Analysis/FunctionGraph.h"

#include "llvm/ADT/bit.h"

namespace smem {

/// An asynchronous access that has started and not yet ended.
struct PendingAccess {
  StringRef queue;
  bool writes = false;
  bool asyncProxy = false;
  /// How many groups have been closed after its own, or -1 while that is open.
  int64_t age = -1;
};

/// Some parts of one buffer, with a bit for each.
using PartSet = uint32_t;
inline constexpr PartSet kAllParts = ~PartSet(0);

struct Buffer {
  /// Null for a parameter.
  const Site *site = nullptr;
  unsigned parameter = 0;
  /// For a parameter: some call may pass it a buffer of the planned space.
  bool isPassedPlanned = false;
  /// It has outlived a callee, so only a root places it.
  bool isFromCallee = false;
  /// For a frame.
  const Function *callee = nullptr;
  /// What it declares and what its users need.
  int64_t alignment = 1;
  /// For a parameter: what the view that is passed must itself satisfy.
  int64_t viewAlignment = 1;
  /// The nodes that make a new *instance*: each run of an allocation gives one.
  SmallVector<unsigned, 1> reallocations;
  /// One of them may be reached with an access still in flight.
  bool isReallocatedInFlight = false;
  /// That access may last until the new instance is accessed or handed out.
  bool overlapsOldAccess = false;
  /// One of them may be reached after an escape, with no dealloc in between.
  bool isReallocatedEscaped = false;
  /// If it has *parts*, which live and die by themselves: where each begins,
  /// and then its size.
  SmallVector<int64_t, 0> cuts;

  /// This function gives it its offset. Otherwise it is *external*, and the
  /// flags below tell callers what a call does to it.
  bool isLocal = false;
  bool isRead = false;
  bool isWritten = false;
  bool escapes = false;
  /// It may be escaped, and not freed, when the function returns.
  bool leaks = false;
  /// Other blocks, or code that we cannot see, may access it at any time.
  bool isExposed = false;
  /// The results that may refer to it.
  SmallVector<unsigned, 0> results;
  /// What may be in flight when the function returns.
  SmallVector<PendingAccess, 0> pendingAtReturn;

  unsigned getNumParts() const { return cuts.empty() ? 0 : cuts.size() - 1; }
  /// From the first of `parts` to the last, in bytes from its start.
  std::pair<int64_t, int64_t> getBytes(PartSet parts) const {
    return {cuts[llvm::countr_zero(parts)],
            cuts[std::min<unsigned>(llvm::bit_width(parts), getNumParts())]};
  }
  std::optional<int64_t> getExistingOffset() const {
    return site ? site->existingOffset : std::nullopt;
  }
  /// Whether a new instance may follow an earlier one.
  bool mayRunAgain(const FlowGraph &graph) const {
    return reallocations.size() > 1 ||
           (!reallocations.empty() && graph[reallocations.front()].inCycle);
  }
};

struct Access {
  enum class Kind {
    Plain,
    /// The start of an asynchronous access.
    Start,
    /// Where one ends. It neither needs nor makes contents, but a buffer that
    /// reuses the bytes must be ordered after it.
    End,
    /// All that a callee does to `calleeBuffer`, or else to its frame.
    Call,
  };
  Kind kind;
  unsigned node;
  unsigned alias;
  bool reads = false;
  bool writes = false;
  bool asyncProxy = false;
  /// The operand through which a Plain or Start access is made, if any.
  Value value;
  std::optional<unsigned> calleeBuffer;
  /// For an End: the buffer has been made again since the access started.
  bool isOfOldInstance = false;
  /// The parts of the buffer that it may reach.
  PartSet parts = kAllParts;
};

/// A wait that the kernel lacks, and that is added if its plan relies on it.
struct MissingWait {
  unsigned alias;
  /// It goes just before this node.
  unsigned node;
  StringRef queue;
  /// Some of the accesses are in no group yet.
  bool commits;
};

struct AliasAtNode {
  unsigned alias;
  unsigned node;
};

/// An access through `alias` may be in flight at `node`.
struct InFlight {
  unsigned alias;
  unsigned node;
  /// A node that has started such an access.
  unsigned start;
  PartSet parts;
};

/// What a function does to buffers, whatever their offsets. It is also all that
/// a caller needs to know about it.
struct BufferUses {
  std::vector<Buffer> buffers;
  Aliases aliases;
  std::vector<Access> accesses;
  /// From here to the end, any op may access the alias's buffers.
  std::vector<AliasAtNode> escapes;
  std::vector<AliasAtNode> exposures;
  std::vector<AliasAtNode> frees;
  std::vector<AliasAtNode> returns;
  std::vector<InFlight> inFlight;
  /// The nodes that may wait for asynchronous accesses, also of a caller.
  SmallVector<unsigned, 0> waits;
  /// The accesses that they are for count as ended there.
  SmallVector<MissingWait, 0> missingWaits;
  /// The queues whose groups every path waits for.
  SmallVector<StringRef, 1> drainedQueues;
  /// The alignment of the frame or arena; 0 if there are no local buffers.
  int64_t arenaAlignment = 0;
  /// A barrier of the author's, here or in a callee.
  Operation *firstBarrier = nullptr;
  std::deque<Site> frameSites;

  ArrayRef<unsigned> getBuffers(unsigned alias) const {
    return aliases.getAll()[alias].buffers;
  }
  /// Counts the parts of all buffers: gives the number of each buffer's first,
  /// and then how many there are.
  std::vector<unsigned> numberParts() const;
  /// Whether `alias` may hold an instance of `buffer` other than the latest.
  bool mayBeOld(unsigned alias, unsigned buffer) const;
};

} // namespace smem

#endif // SMEM_ANALYSIS_BUFFERUSES_H

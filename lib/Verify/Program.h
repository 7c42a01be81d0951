//===- Program.h - A function as steps on buffers ---------------*- C++ -*-===//
//
// A function is translated into a few kinds of step, on which everything else
// works. Steps reach buffers through *aliases*. Each buffer has an alias of its
// own, for its latest instance. A block argument, a select or a call's result
// is a *phi*: an alias that each path binds to an instance. Views have no
// alias.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_PROGRAM_H
#define SMEM_LIB_VERIFY_PROGRAM_H

#include "Divergence.h"
#include "Shapes.h"

#include "llvm/ADT/BitVector.h"

#include <map>
#include <set>

namespace smem::verify {

/// How a caller reaches a buffer of its callee.
struct Port {
  enum Kind {
    Frame,
    Parameter,
    /// A global, or a buffer that outlives its function: roots place these.
    Shared,
    /// Stands for the caller's own buffers, to see what a callee does to them.
    Probe,
  };
  Kind kind = Frame;
  unsigned index = 0;

  bool operator<(const Port &other) const {
    return std::tie(kind, index) < std::tie(other.kind, other.index);
  }
};

/// 0 is no alias. Keys of asynchronous accesses and conditions have aliases
/// too.
using Alias = unsigned;

struct Buffer {
  Port port;
  Location loc;
  std::optional<Site> site;
  Alias own = 0;
  /// A buffer that callers place gets bytes here that no other has.
  ByteRange bytes;
  bool isPlaced = false;
  /// How far it lies from the existing offset of its site.
  std::optional<int64_t> shift;
  /// The buffers whose accesses all come before its own, or all after.
  SmallVector<unsigned, 0> staged;
  /// The position among the function's buffers, by offset.
  uint32_t rank = 0;
  /// A *part* takes the place of some bytes of another buffer, in all steps. It
  /// has no site, and these are that buffer and those bytes.
  unsigned whole = 0;
  ByteRange within;
};

struct AliasInfo {
  enum Kind { Own, Phi, Key, ConstantKey };
  Kind kind = Own;
  /// The buffers that it may be bound to.
  Set buffers = 0;
  /// It is the allocated value itself, and not a view.
  bool isWhole = true;
  /// It may refer to other memory, while it is bound to a buffer.
  bool isUncertain = false;
  /// On some paths it refers to memory that is not planned, and to no buffer.
  bool mayBeUnbound = false;
  /// It may be bound to several instances on one path.
  bool isMultiValued = false;
  /// A phi that all threads bind together, so that it has the same instance on
  /// all paths that they take at once.
  bool isUniform = false;
  /// For any other phi, the nearest uniform ones that may be passed to it.
  Set uniformSources = 0;
  /// For a uniform select: the other phis that it chooses from. They stay bound
  /// as long as it does, since they show which of its instances exclude each
  /// other.
  std::optional<Set> chosenFrom;
};

struct Access {
  Operation *op = nullptr;
  /// For a call, the op in a callee that makes the access.
  Operation *origin = nullptr;
  Alias alias = 0;
  bool reads = false;
  bool writes = false;
  bool byProxy = false;
  /// The operand, where `op` may know its footprint.
  Value operand;
  bool overwritesOperand = false;
  bool isAsync = false;
  /// Relative to the buffer. Only for a comparison of threads.
  ShapeId shape = 0;
  /// For an overwrite of one part: where that begins in its buffer.
  std::optional<int64_t> part;
};

/// These come before the queues of the module.
enum Queue : unsigned {
  /// An escaped buffer is accessed until the end,
  kEscaped,
  /// though after its dealloc a new instance may take its place.
  kEscapedAndFreed,
  /// An op's own accesses last while its regions run.
  kAroundRegions,
  kFirstQueue,
};

/// An asynchronous access has been started, but is in no group yet.
inline constexpr int64_t kOpenGroup = -1;

struct Step {
  /// The effects of a call happen in this order.
  enum Kind {
    /// The buffer of `access` gets a new instance.
    Reallocate,
    /// `access` reads or changes the contents.
    Use,
    /// `access` must follow a barrier, if the bytes were another buffer's.
    NeedBarrier,
    /// The same for a proxy fence.
    NeedFence,
    Fence,
    Barrier,
    /// Ends the accesses of `queue` that are in no group, or those in one.
    Drain,
    /// No barrier has followed `access` yet, or no proxy fence.
    MarkUnsynced,
    MarkUnfenced,
    /// `access` is in flight in `queue`, with `count` groups after its own.
    Start,
    Commit,
    WaitGroups,
    WaitKey,
    /// What the op of `access` has started in `queue` may end here,
    MayEnd,
    /// and all of it has ended by here.
    Ended,
    /// The consumer around the op of `access` has none in flight to its buffer.
    NeedEnded,
    Free,
    /// The old contents of `alias` end.
    Overwrite,
    /// So do those of all instances that no `live` alias is bound to.
    DropDead,
    /// Makes all `binds` at once.
    Bind,
    /// Makes one of the `binds`, the same in all threads.
    Choose,
    /// Threads that bound `alias` on different paths have reconverged.
    DivergentJoin,
    /// This path is only taken under the `conditions`.
    Assume,
    EnterGroup,
    GroupBarrier,
    LeaveGroup,
    /// The function returns the aliases of `key`.
    Return,
  };
  Kind kind;
  /// Steps without an access of their own have one for its op and its alias.
  unsigned access = 0;
  unsigned queue = 0;
  int64_t count = 0;
  SmallVector<Alias, 0> key;
  SmallVector<std::pair<Alias, bool>, 0> conditions;
  /// (source, target). Without a source the target is bound to nothing.
  SmallVector<std::pair<Alias, Alias>, 0> binds;
  Set live = 0;
};

struct Program {
  struct Node {
    std::vector<Step> steps;
    SmallVector<unsigned, 2> successors;
    /// Null for an edge.
    Block *block = nullptr;
    DivergentRegion divergentRegion = nullptr;
    bool entersDivergentRegion = false;
    /// All threads that come here together take the same successor.
    bool hasUniformBranch = false;
    Region *group = nullptr;
    /// The op by which the function is left here.
    Operation *exit = nullptr;
  };
  struct NeededAlignment {
    Alias alias;
    Operation *user;
    Alignment alignment;
  };
  struct Result {
    unsigned index;
    Value value;
    Operation *op;
  };
  /// An access of the probe that is in flight when the function starts.
  struct PendingProbe {
    unsigned access, queue;
    int64_t groups;
  };

  explicit Program(const Function &function) : function(function) {}

  Alias getAlias(const Step &step) const { return accesses[step.access].alias; }
  const Buffer &getWhole(unsigned buffer) const {
    return buffers[buffers[buffer].whole ? buffers[buffer].whole : buffer];
  }
  SmallVector<Key> getBuffers(Alias alias) const {
    return sets.getKeys(aliases[alias].buffers);
  }
  /// Whether whatever happens to `alias` surely happens to each instance that
  /// it is bound to.
  bool isExact(Alias alias) const {
    const AliasInfo &info = aliases[alias];
    return !info.isUncertain &&
           (!info.isMultiValued || sets.getSize(info.buffers) == 1);
  }

  const Function &function;
  /// Buffer 0 is the probe.
  std::vector<Buffer> buffers;
  std::vector<AliasInfo> aliases = {AliasInfo()};
  /// The values that are aliases themselves.
  DenseMap<Value, Alias> aliasOf;
  /// Access 0 is none.
  std::vector<Access> accesses = {Access()};
  /// In reverse post-order, with a node for each edge too.
  std::vector<Node> nodes;
  Set uniformPhis = 0;
  /// Holds sets of buffers and of aliases.
  Sets sets;

  std::vector<NeededAlignment> alignments;
  /// Accesses to the buffers that other blocks can reach.
  std::vector<unsigned> exposures;
  std::vector<std::pair<Result, Alias>> results;
  std::vector<PendingProbe> pendingProbes;
};

/// What a call does, in steps on the ports of its callee. All members only
/// grow, so that recursive functions can start from an empty one.
struct Summary {
  struct Entry {
    Step::Kind kind;
    Port port;
    bool reads = false, writes = false, byProxy = false;
    unsigned queue = 0;
    int64_t count = 0;

    auto getKey() const {
      return std::tie(kind, port, reads, writes, byProxy, queue, count);
    }
    bool operator<(const Entry &other) const {
      return getKey() < other.getKey();
    }
  };
  /// Each with an op that causes it.
  std::map<Entry, Operation *> entries;
  std::map<std::pair<Port, int64_t>, Operation *> alignments;
  std::map<Port, Operation *> exposures;
  std::set<std::pair<unsigned, Port>> results;
  /// The results that are not always the allocated value of a port.
  std::set<unsigned> partialResults;
  /// Those of them that may not even be a view of it.
  std::set<unsigned> uncertainResults;
  bool maySkipBarrier = false;
  bool maySkipFence = false;
  /// (queue, groups): the caller's accesses that may still be in flight at the
  /// end, and those that may have ended with no barrier since.
  std::set<std::pair<unsigned, int64_t>> stillInFlight, endedLate;

  size_t getSize() const {
    return entries.size() + alignments.size() + exposures.size() +
           results.size() + partialResults.size() + uncertainResults.size() +
           maySkipBarrier + maySkipFence + stillInFlight.size() +
           endedLate.size();
  }
};

/// What the checks of all functions share.
struct Context {
  explicit Context(const Module &module) : module(module), divergence(module) {}

  const Module &module;
  Divergence divergence;
  std::map<const Function *, Summary> summaries;
  /// By the index of their ports.
  llvm::MapVector<std::pair<Operation *, unsigned>, Site> sharedSites;
};

/// How one buffer is divided into parts.
struct Division {
  /// Where each part begins, and then the buffer's size.
  SmallVector<int64_t> cuts;
  /// The parts that an op may reach through an operand. Without an entry, all.
  DenseMap<std::pair<Operation *, Value>, llvm::BitVector> reached;
};

struct TranslationOptions {
  /// The aliases, as values, whose old contents end just before each op.
  DenseMap<Operation *, SmallVector<Value, 1>> overwrites;
  /// The same for parts, each given by where it begins in its buffer.
  DenseMap<Operation *, SmallVector<std::pair<Value, int64_t>, 1>>
      partOverwrites;
  /// By buffer.
  std::map<unsigned, Division> divisions;
  /// Ops that start accesses, with their queues: by each wait that may end
  /// those accesses, and by the op before which all have ended.
  DenseMap<Operation *, SmallVector<std::pair<Operation *, StringRef>, 1>>
      possibleEnds, ends;
  /// By a consumer's barrier, the pairs of buffers whose accesses it separates,
  /// if those of the first are not in flight there.
  llvm::MapVector<Operation *, SmallVector<std::pair<unsigned, unsigned>, 2>>
      stagings;
  /// Forgets on which paths phis were bound, which bounds the work.
  bool isCoarse = false;
};

/// Fills `program`, apart from the places of its buffers.
void translate(Context &context, Shapes &shapes,
               const TranslationOptions &options, Program &program);

/// Divides the placed buffers that share bytes, where their accesses begin and
/// end.
void findDivisions(Model &model, const Program &program, Shapes &shapes,
                   TranslationOptions &options);

/// Adds the parts as buffers, and repeats each step for those that it reaches.
void divideBuffers(const TranslationOptions &options, Program &program);

/// Unbinds each alias as soon as no step needs it, and removes the steps that
/// only serve such aliases.
void releaseDeadAliases(Program &program);

/// Adds the steps that drop dead contents before threads may diverge.
void dropDeadContents(Program &program);

/// The value that is an alias, and of which `value` is a view; null if none.
Value getAliasValue(const Program &program, Value value);

/// Whether the function has all reads of a buffer.
bool staysInFunction(const Model &model, const Program &program,
                     unsigned index);

/// Finds the complete overwrites of the buffers in `wanted`.
void findOverwrites(Context &context, const Program &program, Shapes &shapes,
                    const DenseSet<unsigned> &wanted,
                    TranslationOptions &options);

/// Finds the ends of the accesses whose keys change between iterations.
void findRingEnds(const Model &model, const Function &function,
                  TranslationOptions &options);

/// Finds the overlaps between a consumer's inputs and its outputs that its
/// waits make safe.
void findStagings(const Context &context, const Program &program,
                  TranslationOptions &options);

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_PROGRAM_H

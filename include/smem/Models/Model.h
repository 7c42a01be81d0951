//===- Model.h - What the IR means for buffers ------------------*- C++ -*-===//
//
// The analyses and the verifier ask a Model what is a buffer, a function, a
// call or a branch, and never look at op names or assume `MemRefType`.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_MODELS_MODEL_H
#define SMEM_MODELS_MODEL_H

#include "smem/Dialect/Interfaces.h"
#include "smem/Solver/Halves.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/SmallBitVector.h"

#include <array>
#include <deque>

namespace smem {

/// A place in the IR that needs bytes of the planned space.
struct Site {
  enum class Kind { Allocation, Attribution, Global, Scratch, Frame };
  Kind kind;
  /// The allocating op, the function with the attribution, the global, the op
  /// with the scratch, or the call.
  Operation *op;
  Location loc;
  /// Null for a global, scratch or a frame.
  Value value;
  /// This is site `index` of the `count` that `op` has.
  unsigned index = 0;
  unsigned count = 1;
  int64_t size = 0;
  /// Declared or default. The buffer's users may need more.
  int64_t alignment = 1;
  std::optional<int64_t> pinnedOffset;
  /// Each run of `op` makes a new instance, distinct from the one before.
  bool reallocates = false;
  /// Where a host compiler has put the buffer, if it goes on to synchronise its
  /// own placement. The host then orders the buffer's instances, and any two
  /// buffers that have moved by the same distance from there.
  std::optional<int64_t> existingOffset;
  /// In a space whose buffers may take one half of its rows.
  solver::HalfChoice half;
};

/// All that an op does to buffers, apart from its scratch and from the values
/// that it passes on in a call, a return or a `Jump`.
struct OpEffects {
  SmallVector<BufferEffect, 2> effects;
  SmallVector<Alignment, 1> alignments;
  SmallVector<AsyncEvent, 0> async;
  Sync sync = Sync::None;
  /// All threads synchronise within the op, so they can also just before it.
  bool synchronizesInside = false;
  /// The op does not describe itself, so some effects are assumed.
  bool isAssumed = false;
  /// A loop may repeat the op until another thread changes what it reads.
  bool polls = false;
  /// The op's signal or wait is on the hardware barrier that `gpu.barrier`
  /// uses.
  bool usesBlockBarrier = false;

  bool isEmpty() const {
    return effects.empty() && alignments.empty() && async.empty() &&
           sync == Sync::None && !synchronizesInside && !polls;
  }
};

/// Exactly the bytes that one thread accesses in one run of an op: for every
/// index i below the extents, `runBytes` bytes at `start` + Σ i · stride from
/// the base of `root`.
struct Footprint {
  struct Dimension {
    int64_t extent;
    int64_t stride;
  };
  /// The first value up the chain of views that is no view we understand.
  Value root;
  /// Its dimensions are `operands`. It has no symbols.
  mlir::AffineExpr start;
  SmallVector<Value> operands;
  SmallVector<Dimension, 2> dimensions;
  int64_t runBytes = 0;
  /// If set, only threads for which this `i1` holds make the access.
  Value predicate;
};

struct Call {
  /// A function with a body.
  Operation *callee;
  ValueRange arguments;
};

/// One way in which control can go on.
struct Jump {
  /// Null: on after the op that is entered, or that holds the block left.
  Block *block = nullptr;
  /// (source, target): the target, a block argument or a result, takes the
  /// source's value.
  SmallVector<std::pair<Value, Value>, 2> flows;
  /// If set, the jump is taken only when this `i1` equals `conditionHolds`.
  Value condition;
  bool conditionHolds = true;
};

enum class RegionFlow {
  /// A thread runs the regions in the order that the jumps give.
  Branching,
  /// Any thread may run any region any number of times, and the op's own
  /// effects may happen at any time until it ends.
  Opaque,
  /// As Opaque, and several runs may be under way at once.
  Parallel,
  /// Each region runs once, at the same time as the others, on its own group
  /// of threads. A barrier in a region is that group's.
  Concurrent,
};

/// The threads for which a condition, which never changes, has a given value.
using Role = std::pair<Value, bool>;

/// A loop whose one block runs for `lower`, `lower + step` and so on below
/// `upper`, in order, with that number as its first argument.
struct CountedLoop {
  mlir::OpFoldResult lower, upper, step;
  bool isUnsigned = false;
};
/// For `scf.for`, and for a sequential `LoopLikeOpInterface` whose outcome is
/// declared to follow from its operands.
std::optional<CountedLoop> getCountedLoop(Operation *op);

/// For an arm of `scf.if`, or of a `RegionBranchOpInterface` that is so
/// declared and chooses by one `i1`: that value, and what it is when the arm
/// runs.
std::optional<Role> getGuard(Block *arm);

/// The first value up the chain of view-like ops.
Value stripViews(Value value);

/// What a wait or a signal goes through: one mbarrier, the named barriers, the
/// lanes of a warp, or flags in memory. A signal ends no wait of another
/// channel. Null stands for any.
using Channel = const void *;

/// The model of upstream IR and of every op that implements our interfaces,
/// for one memory space. It caches, so it serves one thread, and only while
/// functions, symbols and the users of buffers stay as they are.
class Model {
public:
  /// `space` is a result of `canonicalizeSpace`.
  explicit Model(Attribute space) : space(space) {}
  virtual ~Model() = default;

  Attribute getSpace() const { return space; }

  //===--- Buffers --------------------------------------------------------===//

  /// Whether values of `type` may refer to a buffer, in whatever space.
  virtual bool isReference(Type type) const;
  /// Those of `values` that have such a type.
  SmallVector<Value> getReferences(ValueRange values) const;
  /// Whether values of `type` may refer to a buffer in the planned space.
  bool isPlanned(Type type) const;

  /// Appends the sites of `op`: its allocations and then its scratch, or for a
  /// function its attributions and the allocations that a launch captures. A
  /// frame is not among them. Reports an error for a site that has no size, a
  /// bad alignment or a bad pin.
  virtual LogicalResult getSites(Operation *op, SmallVectorImpl<Site> &sites);

  /// The global, a site of its own, to which the result of `op` refers.
  virtual Operation *getReferencedGlobal(Operation *op);

  /// Covers references in every space; the caller knows which are planned.
  virtual OpEffects getEffects(Operation *op);

  /// Whether nothing says what `op` does: a call of a function with no body,
  /// inline assembly, or an op of another project that declares no effects. It
  /// may wait for other threads, signal them, and go on using its buffers.
  bool isUnknown(Operation *op);

  /// Whether the accesses of `op` need no order among others of their kind.
  virtual bool isAtomic(Operation *op) const;

  /// The bytes that `op` accesses through its operand `buffer`, at once or
  /// asynchronously, where they are known exactly.
  virtual std::optional<Footprint> getFootprint(Operation *op, Value buffer);

  /// The bytes of all elements of `view`. `scope` gives the data layout.
  virtual std::optional<Footprint> getViewFootprint(Value view,
                                                    Operation *scope);

  //===--- Functions ------------------------------------------------------===//

  /// A function with a body, or a launch. Its body is region 0, and is no part
  /// of a function around it.
  virtual bool isFunction(Operation *op) const;
  /// A function that is started by a launch, with uniform arguments.
  virtual bool isKernel(Operation *function) const;
  /// Whether `op` starts a kernel.
  virtual bool isLaunch(Operation *op) const;
  /// The nearest function around `op`, if any.
  Operation *getFunctionOf(Operation *op) const;
  /// The entry arguments that a call provides.
  virtual ValueRange getParameters(Operation *function) const;
  /// Nothing where the callee is unknown: such a call is an unknown op.
  virtual std::optional<Call> getCall(Operation *op);
  /// Whether `op` leaves its function, returning its operands.
  virtual bool isReturn(Operation *op) const;

  //===--- Control flow ---------------------------------------------------===//

  /// For an op with regions that is not a function.
  virtual RegionFlow getRegionFlow(Operation *op) const;
  /// For any op, or null.
  bool isConcurrent(Operation *op) const {
    return op && op->getNumRegions() != 0 && !isFunction(op) &&
           getRegionFlow(op) == RegionFlow::Concurrent;
  }
  /// Where control goes on reaching an op with regions.
  virtual SmallVector<Jump, 2> getEntries(Operation *op) const;
  /// Where control goes from the end of `block`. Nowhere after a return.
  virtual SmallVector<Jump, 2> getExits(Block &block) const;
  /// The operands of a terminator or an op with regions that are not merely
  /// passed on, and so may decide where control goes.
  virtual SmallVector<Value> getControlOperands(Operation *op) const;
  /// Whether `op` only passes its buffers on, to values whose space may change.
  bool passesOn(Operation *op) const;

  //===--- Threads --------------------------------------------------------===//

  /// Whether several threads share the buffers of `function`. If not, all
  /// values are uniform and nothing needs a barrier.
  virtual bool hasThreads(Operation *function) const;
  /// For a branch or an op with regions, this is about its choice of path,
  /// given its control operands and those of its regions' terminators.
  virtual Uniformity getUniformity(Operation *op);
  /// For an entry argument of a function that no call provides.
  virtual bool isUniformArgument(mlir::BlockArgument argument) const;
  /// Whether code outside the module may call `root`, which no function here
  /// does: with any threads, and several times in sequence.
  bool hasUnknownCallers(Operation *root) const {
    return hasThreads(root) && !isKernel(root);
  }
  /// The threads that run `op` whenever all reach the branch directly around
  /// it, if these are the same each time.
  std::optional<Role> getRole(Operation *op) const;
  /// How many threads run `op`, if all of its block, group or role do. Where
  /// those of a role cannot be counted, all that could be in it.
  std::optional<int64_t> countThreads(Operation *op);
  Channel getChannel(Operation *op) const;
  /// Whether a thread may learn from `op` that another block has written
  /// something, and so go on to read it.
  bool mayWaitForOtherBlocks(Operation *op);
  /// Whether one thread that has passed `wait` shows that the others can pass
  /// it too. All threads of its block, group or role must run it.
  bool releasesTogether(Operation *wait, Sync sync,
                        function_ref<bool(Value)> isUniform);
  /// The extents in x, y and z that all blocks of `kernel` are declared to
  /// have. Its launches prove nothing, since others may lie outside the module.
  virtual std::optional<std::array<int64_t, 3>> getBlockSize(Operation *kernel);
  /// The threads of a block, by the declaration or else by all launches of the
  /// module. This serves estimates and checks, and never a proof.
  std::optional<int64_t> getLaunchedThreads(Operation *kernel);
  /// The ops that launch `kernel`. A `gpu.launch` launches itself.
  SmallVector<Operation *, 1> getLaunches(Operation *kernel);

private:
  /// What all ops of one name have in common. Looking up their interfaces each
  /// time would take a tenth of all planning.
  struct OpTraits {
    bool isCall;
    bool isFunction;
    /// Its dialect has no models, and it declares no effects.
    bool isUndescribed;
  };
  OpTraits getTraits(Operation *op) const {
    auto found = traits.find(op->getName());
    return found == traits.end() ? addTraits(op) : found->second;
  }
  OpTraits addTraits(Operation *op) const;
  std::optional<Footprint> readFootprint(Operation *op, Value buffer);

  /// What the code that may run in one block with a function does. That is all
  /// that is reached from a kernel which reaches the function.
  struct KernelFacts {
    /// Other blocks may get the addresses that escape.
    bool hasRemoteAddresses = false;
    /// The copy engine or the tensor cores may get them.
    bool hasProxyAddresses = false;
    /// The block is declared or launched as a part of a cluster.
    bool hasCluster = false;
    /// Some threads may wait for others, and so use a buffer in turn.
    bool hasWaits = false;
    /// Some threads arrive at a named barrier and do not wait there.
    bool hasArrivals = false;
    /// The code has an unknown op; one that takes a buffer.
    bool hasUnknownOps = false;
    bool hasUnknownAccesses = false;
    /// A bit for each kernel, and one for callers outside the module.
    llvm::SmallBitVector roots;

    void add(const KernelFacts &other);
  };
  struct ModuleFacts {
    DenseMap<Operation *, KernelFacts> byFunction;
    /// The facts of all functions together.
    KernelFacts whole;
    /// The functions that the module calls.
    DenseSet<Operation *> callees;
    /// For the name of each global, the values that are that global.
    DenseMap<Attribute, SmallVector<Value, 1>> globalValues;
  };
  const ModuleFacts &getModuleFacts(Operation *op);
  /// For the function around `op`.
  const KernelFacts &getKernelFacts(Operation *op);
  void spreadKernelFacts(ArrayRef<Operation *> functions, ModuleFacts &facts);
  void addEscapeEffects(Operation *op, OpEffects &effects);
  void addUnknownEffects(Operation *op, OpEffects &effects);
  void findUnknownEnds(Operation *function);
  void addWaitEffects(Operation *op, OpEffects &effects);
  bool ordersWarps(Operation *op);
  bool isPoll(Operation *op);
  bool callsPoll(Operation *op);
  bool isOnCycleWithoutBarrier(Block *block);
  bool isStableMemory(Value memory, Operation *load);

  Attribute space;
  mlir::SymbolTableCollection symbols;
  /// Whether a function that is not marked as a kernel is one all the same.
  mutable DenseMap<Operation *, bool> dispatches;
  mutable DenseMap<mlir::OperationName, OpTraits> traits;
  DenseMap<std::pair<Operation *, Value>, unsigned> footprintNumbers;
  std::deque<std::optional<Footprint>> footprints;
  DenseMap<Value, bool> stableMemory;
  DenseMap<Value, std::optional<int64_t>> upperBounds;
  DenseMap<Block *, bool> cyclicBlocks;
  DenseMap<Operation *, bool> pollingFunctions;
  /// By function, the ops at which the accesses of unknown ops are surely over.
  DenseMap<Operation *, DenseSet<Operation *>> unknownEnds;
  DenseMap<Operation *, ModuleFacts> moduleFacts;
  /// By function.
  DenseMap<Operation *, KernelFacts> kernelFacts;
  /// By the host's module, and then by the kernel's symbol.
  DenseMap<Operation *, DenseMap<Attribute, SmallVector<Operation *, 1>>>
      launches;
};

/// Attaches our interfaces to the upstream ops and types whose own description
/// is incomplete. A Model is only right in a context that has them.
void registerUpstreamModels(mlir::DialectRegistry &registry);

/// Whether `op` only computes a number. Most ops do, so it saves much time to
/// ask this before any interface.
bool isArithmetic(Operation *op);

/// Whether the threads that compute `value` agree on it, even in divergent
/// code.
bool isAgreed(Model &model, Value value, function_ref<bool(Value)> isUniform,
              unsigned depth = 6);

} // namespace smem

#endif // SMEM_MODELS_MODEL_H

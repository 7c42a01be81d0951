//===- Program.h - What compiled code and the runtime agree on --*- C++ -*-===//
//
// Compiled code computes, and leaves all else to the runtime: it calls one
// function with the number of a Point and four words, and gets one word back.
//
// It never holds the real address of a buffer. Its addresses name an object and
// an offset, so an access says which buffer it meant, even where several
// overlap and even through a raw pointer:
//
//     63          40 39                 0
//     |   object    |   2^39 + offset   |
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_RUNNER_PROGRAM_H
#define SMEM_LIB_RUNNER_PROGRAM_H

#include "Launch.h"

namespace smem::runner {

using Address = uint64_t;

inline constexpr unsigned kOffsetBits = 40;
inline constexpr int64_t kMBarrierBytes = 8;

/// Object 0 does not exist, and array i of the Program is object i + 1.
inline Address getBaseAddress(uint64_t object) {
  return (2 * object + 1) << (kOffsetBits - 1);
}

inline uint64_t getObject(Address address) { return address >> kOffsetBits; }

inline int64_t getObjectOffset(Address address) {
  return address - getBaseAddress(getObject(address));
}

/// The comments give the words that are passed, and the result. Compiled code
/// numbers threads within their block.
enum class Hook {
  /// Once per iteration of each loop. It costs `Point::size` steps.
  Tick,
  /// (condition): `Point::message` is a finding if it holds.
  Check,
  /// () -> the linear id
  ThreadId,
  BlockId,
  /// (value) -> the same, of which the optimiser then knows nothing
  Hide,
  /// Around each call. The callee's frame is at `Point::offset`.
  Call,
  Return,

  /// (bytes) -> address. A shared buffer has at least `Point::size` bytes.
  AllocateShared,
  AllocatePrivate,
  /// The same, until the function returns.
  AllocateOnStack,
  /// (address)
  Free,
  /// (address, rank) -> the same place in that block of the cluster
  MapToBlock,
  /// (address, real address of the value), for `Point::size` bytes.
  Load,
  Store,
  /// No other thread runs between the two halves of an atomic op.
  AtomicLoad,
  AtomicStore,
  /// (address), after an atomic op on whose result a loop ends.
  Acquire,
  /// (whether it is not the first, three words), as an iteration of such a loop
  /// starts. `Point::size` is 1 if the words are all that the loop carries.
  Spin,

  /// Of the thread's group, which is the block outside `smem.concurrent`. The
  /// block's is also named barrier 0.
  Barrier,
  /// (first thread, count)
  SetGroup,
  /// Of all threads of the cluster.
  ClusterBarrier,
  /// (id, count)
  NamedBarrier,
  NamedArrive,
  /// (first thread, count, value): waits until all of them have given a value.
  Exchange,
  /// (thread) -> the value that it gave to the caller's last Exchange
  Peek,

  // The groups of `Point::queue`.
  /// (source, target, bytes read, bytes written)
  StartCopy,
  CommitGroup,
  /// (groups that may stay in flight)
  WaitForGroups,
  /// (source, target, bytes, tag), with a tag of `Point::size` bytes.
  StartDma,
  /// (tag)
  WaitForDma,

  /// (mbarrier, count)
  InitMBarrier,
  /// (mbarrier)
  InvalidateMBarrier,
  /// (mbarrier, bytes to expect) -> the phase
  Arrive,
  /// (mbarrier, phase) -> whether it is over
  TestPhase,
  /// (mbarrier, parity)
  WaitForParity,

  /// (extent, stride): one for each dimension of the next tensor map.
  PushDimension,
  /// (tensor map, address of the first element), whose size is the point's.
  DefineTensorMap,

  // These take their shapes from `Point::tiles`. A tensor map is a number, and
  // so is an accumulator, of which 0 is all zeros.
  /// (coordinate): one for each dimension of the next tile, innermost first.
  PushCoordinate,
  /// (tensor map, target, mbarrier)
  LoadTile,
  /// (tensor map, source)
  StoreTile,
  /// (left tile, right tile, accumulator) -> accumulator
  Multiply,
  /// (accumulator, target, bytes between rows)
  StoreAccumulator,
};

/// Each thread counts the groups of each queue apart.
enum class Queue { Copies, TileStores, Multiplies, LdsLoads };

/// A dense array in shared memory, as TMA and wgmma see it.
struct Tile {
  SmallVector<int64_t, 2> shape;
  Type elementType;
  int64_t elementSize;
  /// The bytes of a row, if its 16-byte pieces are swizzled; otherwise 0.
  int64_t swizzle = 0;
  /// For wgmma: the tile holds the transpose of the operand.
  bool isTransposed = false;
};

/// Where a shared buffer has its bytes.
enum class Placement {
  /// At `Point::offset` from an address that has any alignment.
  Apart,
  /// At `Point::offset` from the frame of the function, or from the arena.
  InFrame,
  InArena,
  /// The kernel has a plan, which leaves this buffer out.
  Missing,
};

/// A place at which compiled code calls the runtime.
struct Point {
  Hook hook;
  Location loc;
  int64_t size = 0;
  int64_t alignment = 1;
  int64_t offset = 0;
  Placement placement = Placement::Apart;
  /// Each run of this allocation makes a new instance.
  bool reallocates = false;
  Queue queue = Queue::Copies;
  std::string message;
  std::vector<Tile> tiles;
};

struct Program {
  struct Global {
    Array array;
    Location loc;
    /// The position of the kernel's argument, unless it is a `memref.global`.
    std::optional<unsigned> argument;
  };

  std::vector<Point> points;
  std::vector<Global> arrays;
};

/// A function's frame may take this much of a thread's stack.
inline constexpr size_t kMaxFrameBytes = 1 << 20;

using KernelFunction = void (*)();

/// Runs the clusters one after another, on the arrays of `program`, which stay
/// there. Without clusters, each block is one.
RunResult runGrid(Program &program, const Launch &launch,
                  const RunOptions &options, KernelFunction kernel);

/// The function that compiled code calls. It serves the run that is in progress
/// on the calling thread.
uint64_t callRuntime(uint64_t point, uint64_t a, uint64_t b, uint64_t c,
                     uint64_t d);

} // namespace smem::runner

#endif // SMEM_LIB_RUNNER_PROGRAM_H

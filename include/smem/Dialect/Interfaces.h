//===- Interfaces.h - How ops describe themselves ---------------*- C++ -*-===//

#ifndef SMEM_DIALECT_INTERFACES_H
#define SMEM_DIALECT_INTERFACES_H

#include "smem/Dialect/BlockShape.h"

#include "mlir/IR/OpDefinition.h"

namespace smem {

/// One thing that an op does to the buffer that `value` refers to.
struct BufferEffect {
  enum class Kind {
    /// `value`, a result, is a new buffer with undefined contents.
    Allocate,
    Free,
    Read,
    /// Writes any part of `value`.
    Write,
    /// Every thread that runs the op writes all of `value`.
    Overwrite,
    /// From here on, any op may access the buffer.
    Escape,
    /// Other blocks of the cluster may access the buffer, at any time.
    Expose,
    /// `value`, a result, may refer to the buffer of `source`.
    Alias,
  };
  Kind kind;
  Value value;
  Value source;
};

struct Scratch {
  int64_t size = 0;
  int64_t alignment = 16;
  /// Null stands for the workgroup space.
  Attribute space;
};

struct Alignment {
  Value value;
  int64_t bytes = 1;
  /// Whether the op uses `value` from its first element, so that the view
  /// itself, and not only its buffer, must be aligned.
  bool atViewStart = false;
};

/// Each thread keeps a queue of the accesses that it has started. A wait ends
/// them either by counting groups, or by naming their key.
struct AsyncEvent {
  enum class Kind {
    /// Starts a read or a write of `buffer`.
    Read,
    Write,
    /// Closes a group: the queue's accesses that are not yet in one.
    Commit,
    /// Ends the accesses of all but the latest `pending` groups.
    WaitGroups,
    /// Ends the accesses that were started with the same `key`.
    WaitKey,
  };
  Kind kind;
  /// Events of different queues do not affect each other.
  StringRef queue;
  Value buffer;
  /// A token, or a barrier object and an index into it. Keys are the same when
  /// their values are known to be, one by one. An empty key matches none.
  SmallVector<Value, 2> key;
  int64_t pending = 0;
  /// The access is made by NVIDIA's copy engine or tensor cores, which see
  /// ordinary accesses only after a proxy fence.
  bool asyncProxy = false;
  /// If set, only threads for which this `i1` holds start the access.
  Value predicate;
};

enum class Sync {
  None,
  /// All threads of the block wait for each other.
  Barrier,
  /// Orders earlier ordinary accesses before later ones of the async proxy.
  ProxyFence,
  /// May let other threads past a `Wait`, as an arrival at an mbarrier does.
  Signal,
  /// May hold the thread until others have run a `Signal`.
  Wait,
  /// Both, as a barrier for some of the threads is.
  SignalAndWait,
  /// Ends the thread, although the op is no terminator.
  Exit,
};

inline bool isSignal(Sync sync) {
  return sync == Sync::Signal || sync == Sync::SignalAndWait;
}
inline bool isWait(Sync sync) {
  return sync == Sync::Wait || sync == Sync::SignalAndWait;
}

enum class Uniformity {
  /// Threads may differ.
  Varying,
  /// Threads that agree on the operands agree on the outcome.
  FromOperands,
};

struct OpCost {
  /// Arithmetic operations.
  double flops = 0;
  /// By operand, what the op reads and writes through it. Those left out are 0.
  SmallVector<double> bytes;
};

/// Returns `value` as `type`, through `builtin.unrealized_conversion_cast`.
Value castUnrealized(OpBuilder &builder, Location loc, Type type, Value value);

} // namespace smem

#include "smem/Dialect/OpInterfaces.h.inc"
#include "smem/Dialect/TypeInterfaces.h.inc"

#endif // SMEM_DIALECT_INTERFACES_H

//===- Rewrite.h - Change the IR as a plan says -----------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_REWRITE_REWRITE_H
#define SMEM_LIB_SPACES_REWRITE_REWRITE_H

#include "Search/Search.h"

namespace smem::spaces {

/// Makes the residencies and copies of `placement`. Returns the globals for
/// kept weights, which are in no module yet. `program` is then out of date.
SmallVector<mlir::OwningOpRef<Operation *>>
rewrite(Model &model, const Program &program, const Placement &placement);

/// For `smem.assignment`: each buffer's place in the source, size, and reason
/// to stay in slow memory. The plan may be for less than the `available` bytes.
mlir::ArrayAttr describeBuffers(const Program &program, const Options &options,
                                const Assignments &assignments,
                                int64_t available);

//===--- Kernels ----------------------------------------------------------===//

/// Turns the attributions of `kernel`, and the globals that only it uses, into
/// allocations, which can move.
void makeAllocations(Model &model, Operation *kernel);

struct Spilled {
  Operation *alloc;
  int64_t alignment;
  /// It may run again.
  bool reallocates;
};

/// Gives allocations of `kernel` places in a workspace, which its launches
/// provide.
void moveToWorkspace(Model &model, Operation *kernel,
                     ArrayRef<Spilled> spilled);

//===--- Other forms of a function ----------------------------------------===//

/// A change that computes the same, and gives the planner more to choose from.
struct Reshaping {
  enum class Kind { Split, Window, Unroll };
  /// Cuts one parallel loop of a `linalg` op. Ops count in the order of a walk.
  struct Cut {
    unsigned op;
    unsigned loop = 0;
    /// The sizes of the parts.
    SmallVector<int64_t, 4> parts;
    /// The one whose tiles it is made for.
    unsigned operand = 0;
  };
  Kind kind;
  /// For `Unroll`, one that only names the loop.
  SmallVector<Cut, 1> cuts;
};

/// `accepted`, and then more for the buffers that `assignments` serve badly. No
/// two cut an op differently.
std::vector<Reshaping> proposeReshapings(Model &model, const Program &program,
                                         Reshaping::Kind kind,
                                         const Assignments &assignments,
                                         ArrayRef<Reshaping> accepted);

/// Changes a copy of the function for which they were proposed. Returns the
/// tiles that each has made.
std::vector<SmallVector<Value>> reshape(Operation *function,
                                        ArrayRef<Reshaping> reshapings);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_REWRITE_REWRITE_H

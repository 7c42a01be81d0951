//===- Reader.h - From a function to a Program ------------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_READ_READER_H
#define SMEM_LIB_SPACES_READ_READER_H

#include "Program.h"

#include "smem/Analysis/Interference.h"
#include "smem/Models/Overlaps.h"

namespace smem::spaces {

/// Offers the analyses the buffers of both memories. A call is an unknown op,
/// since a callee takes its arguments in the memory that it declares.
class BothSpacesModel : public Model {
public:
  BothSpacesModel(Model &module, Overlaps &overlaps)
      : Model(module.getSpace()), module(module), overlaps(overlaps) {}

  LogicalResult getSites(Operation *op, SmallVectorImpl<Site> &sites) override;
  OpEffects getEffects(Operation *op) override;
  std::optional<Call> getCall(Operation *) override { return std::nullopt; }
  std::optional<std::array<int64_t, 3>> getBlockSize(Operation *op) override {
    return module.getBlockSize(op);
  }

  bool isFast(Type type) const { return isPlanned(type); }
  /// Whether `op` calls a function with a body.
  bool isCall(Operation *op) { return module.getCall(op).has_value(); }
  /// An argument that is marked so, or a constant global.
  bool isConstant(Value value);
  /// Whether it is known that one run of the regions of `op` ends before the
  /// next starts.
  bool runsInOrder(Operation *op) const;

private:
  bool mayKeepAddresses(Operation *function);

  Model &module;
  Overlaps &overlaps;
  mlir::SymbolTableCollection symbols;
  DenseMap<Operation *, bool> keepsAddresses;
};

/// An access to memory that other buffers may overlap.
struct SharedAccess {
  unsigned step;
  /// Null for unnamed memory.
  Value value;
  bool writes;
  std::optional<unsigned> buffer = std::nullopt;
  /// A copy may make the access after the step.
  bool mayLandLater = false;
};

/// Some accesses along one block.
class AccessSequence {
public:
  /// In rising order. The access is complete at position `settled`.
  void add(unsigned position, unsigned settled);
  /// The first that is at `position` or later.
  unsigned getNext(unsigned position) const;
  /// The first position at which all before `position` are complete.
  unsigned getSettledPosition(unsigned position) const;

private:
  struct Entry {
    unsigned position, settled;
  };
  const Entry *find(unsigned position) const;

  SmallVector<Entry, 0> entries;
};

/// The accesses that may reach a buffer through overlapping ones. For a buffer
/// that is only read, `all` has only the writes.
struct OverlappingAccesses {
  AccessSequence all, writes;
};

/// What the parts of the reader share. They run in the order below.
struct Reader {
  BothSpacesModel &model;
  Overlaps &overlaps;
  const FunctionAnalysis &analysis;
  const Interference &interference;
  Program &program;
  DenseMap<Operation *, unsigned> stepOfOp{};
  DenseMap<Block *, unsigned> indexOfBlock{};
  /// For an op that is no step, the position of the next step.
  DenseMap<Operation *, unsigned> positionAfter{};
  /// For each step, by operand.
  std::vector<SmallVector<double>> bytes{};
  /// For each of the program's buffers, the alias of its first member.
  std::vector<unsigned> firstAliases{};
  /// In the order of their steps, and the numbers of those that write.
  std::vector<SharedAccess> sharedAccesses{};
  std::vector<unsigned> sharedWrites{};
  /// By access and block.
  DenseMap<std::pair<unsigned, unsigned>, unsigned> settledPositions{};

  void readSteps(const Machine &machine);
  LogicalResult readBuffers();
  void readSharedAccesses();
  void readLiveRanges();
  void readSyncCopies();

  /// The first position of `block` at which `value` is available, if need be by
  /// computing it again.
  unsigned getFirstAvailable(Value value, unsigned block) const;
  /// The position of the step of `block` that is or holds `step`.
  std::optional<unsigned> getPosition(unsigned step, unsigned block) const;
  OverlappingAccesses getOverlapping(unsigned index, unsigned block);
  /// Where a shared access at `position` of `block` is complete.
  unsigned getSettledPosition(unsigned number, unsigned block,
                              unsigned position);
};

/// The source of `value`, if that is a view which can be made in any memory.
Value getViewSource(Value value);
bool isView(Operation *op);
/// `op` may be null.
bool isAllocation(Operation *op);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_READ_READER_H

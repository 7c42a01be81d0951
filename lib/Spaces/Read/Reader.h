//===- Reader.h - From a function to a Program ------------------*- C++ -*-===//

#ifndef SMEM_LIB_SPACES_READ_READER_H
#define SMEM_LIB_SPACES_READ_READER_H

#include "Program.h"

#include "smem/Analysis/Liveness.h"
#include "smem/Analysis/LoneAnalysis.h"

namespace smem::spaces {

/// Offers the analyses the buffers of both memories. A call is an unknown op,
/// since a callee takes its arguments in the memory that it declares.
class BothSpacesModel : public Model {
public:
  explicit BothSpacesModel(Model &module)
      : Model(module.getSpace()), module(module) {}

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

private:
  bool mayKeepAddresses(Operation *function);

  Model &module;
  mlir::SymbolTableCollection symbols;
  DenseMap<Operation *, bool> keepers;
};

/// What the parts of the reader share. They run in the order below.
struct Reader {
  BothSpacesModel &model;
  const FunctionAnalysis &analysis;
  const Liveness &liveness;
  ArrayRef<NameAtNode> overwrites;
  Program &program;
  DenseMap<Operation *, unsigned> stepOfOp{};
  DenseMap<Block *, unsigned> bodyOfBlock{};
  /// For an op that is no step, the gap that follows it.
  DenseMap<Operation *, unsigned> gapAfter{};
  /// For each step, by operand.
  std::vector<SmallVector<double>> bytes{};
  /// For each of the program's buffers, the analysis's number of its first.
  std::vector<unsigned> names{};

  void readSteps(const Machine &machine);
  LogicalResult readBuffers();
  void readTracks();
  void readLinks();

  /// The first gap of `body` at which `value` can be had, if need be by
  /// computing it again.
  unsigned getFirstGap(Value value, unsigned body) const;
  /// The position of the step of `body` that is or holds `step`.
  std::optional<unsigned> getPosition(unsigned step, unsigned body) const;
};

/// The source of `value`, if that is a view which can be made in any memory.
Value getViewSource(Value value);

} // namespace smem::spaces

#endif // SMEM_LIB_SPACES_READ_READER_H

//===- Aliases.h - Which buffers a value may refer to -----------*- C++ -*-===//
//
// An *alias* is a way to refer to memory whose contents can be followed through
// time. Buffer i has alias i. Every other alias is a *phi*: a block argument or
// a result that holds one of several buffers, or one of several instances of a
// buffer. A view or a select has no alias of its own, but those of its
// operands.
//
// This is a sparse, forward analysis in two steps, and both join by union.
//  1. Lattice: the set of aliases of each value. Transfer: a view gets the set
//     of its source, and a value that control flow passes one to becomes a phi.
//  2. Lattice: the set of buffers of each alias. Transfer: a phi gets the sets
//     of its inputs, and notes the loop head for those that come along a back
//     edge.
//
//                                      aliases    buffers
//     %first = alloc                   first      first
//     for iter_args(%old = %first)     old        first, next
//       %row = subview %old            old
//       load %row
//       %next = alloc                  next       next
//       yield %next
//
// Liveness is computed for aliases. Here `old` is dead before `next` is
// written, so `first` and `next` may share their bytes although one value
// refers to both.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_ANALYSIS_ALIASES_H
#define SMEM_ANALYSIS_ALIASES_H

#include "smem/Dialect/Names.h"

#include "llvm/ADT/BitVector.h"

#include <vector>

namespace smem {

struct Alias {
  /// In rising order.
  SmallVector<unsigned, 1> buffers;
  /// For a phi: its value, and the node at which it gets it.
  Value value;
  unsigned definition = 0;
  /// For each buffer that may have come round a loop, the first such loop head.
  DenseMap<unsigned, unsigned> carriedTo{};

  bool isPhi() const { return static_cast<bool>(value); }
};

/// At `node`, what `source` holds is passed on to the phi `target`.
struct PhiInput {
  unsigned node;
  unsigned source;
  unsigned target;
};

/// Collects how references are made and passed on, then solves for their
/// aliases.
class Aliases {
public:
  /// `value` is `buffer` itself.
  void addBuffer(Value value, unsigned buffer);
  /// `value` is a view of `source`, or a choice that includes it.
  void addView(Value value, Value source);
  /// At `node`, `source` is passed to `target`, which has it from `definition`.
  void addFlow(unsigned node, Value source, Value target, unsigned definition);
  /// At `node`, `target` may be given `buffer`.
  void addFlow(unsigned node, unsigned buffer, Value target);

  /// Fails if there are more than `kMaxAliases`.
  LogicalResult solve(unsigned numBuffers);

  /// Empty for a value that refers to no buffer of ours.
  ArrayRef<unsigned> lookup(Value value) const;
  /// The alias of a buffer's or a phi's own value, but not of a view.
  std::optional<unsigned> getOwnAlias(Value value) const;
  /// The values that `value` is a view of, or that are passed to it.
  ArrayRef<Value> getSources(Value value) const;

  /// The aliases that are passed to a phi, or that a select may choose.
  llvm::BitVector findMerged() const;

  ArrayRef<Alias> getAll() const { return aliases; }
  ArrayRef<PhiInput> getPhiInputs() const { return inputs; }

private:
  struct Flow {
    unsigned node;
    Value target;
    unsigned definition;
  };
  struct Entry {
    Value value;
    std::optional<unsigned> ownAlias;
    SmallVector<unsigned, 1> aliases;
    SmallVector<unsigned, 1> views;
    SmallVector<Flow, 0> flows;
    SmallVector<Value, 1> sources;
  };

  unsigned getEntry(Value value);
  const Entry *find(Value value) const;
  unsigned getPhi(const Flow &flow);
  LogicalResult solveAliases();
  bool addCarried(const PhiInput &flow);
  LogicalResult solveBuffers();

  DenseMap<Value, unsigned> indices;
  std::vector<Entry> entries;
  SmallVector<std::pair<unsigned, Flow>> bufferFlows;
  std::vector<Alias> aliases;
  std::vector<PhiInput> inputs;
  size_t numAliases = 0;
};

} // namespace smem

#endif // SMEM_ANALYSIS_ALIASES_H

//===- Terms.h - Integer values as formulas of thread ids -------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_TERMS_H
#define SMEM_LIB_VERIFY_TERMS_H

#include "Graph.h"

#include "smem/Models/ThreadIds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/AffineMap.h"
#include "llvm/ADT/UniqueVector.h"

namespace smem::verify {

/// Equal computations have equal ids, wherever they stand in a function.
using TermId = unsigned;

/// Values are kept sign-extended from their width, so `true` is -1.
struct Term {
  enum Kind : uint8_t {
    Unknown,
    Constant,
    /// `value` is the dimension.
    ThreadId,
    BlockSize,
    WarpSize,
    /// A thread's index in its group.
    GroupIndex,
    /// `value` tells the depth of the loop's body, and which variable it is.
    LoopVariable,
    Add,
    Sub,
    Mul,
    DivS,
    DivU,
    FloorDiv,
    CeilDiv,
    CeilDivU,
    RemS,
    RemU,
    Mod,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
    MinS,
    MinU,
    MaxS,
    MaxU,
    /// `value` is an `arith::CmpIPredicate`.
    Compare,
    Select,
    /// To this width, from the width `value`.
    CastS,
    CastU,
  };
  Kind kind = Unknown;
  unsigned width = 64;
  int64_t value = 0;
  std::array<TermId, 3> operands = {};
  /// How many of the lowest bits are surely 0.
  unsigned zeros = 0;

  bool operator<(const Term &other) const {
    return std::tie(kind, width, value, operands, zeros) <
           std::tie(other.kind, other.width, other.value, other.operands,
                    other.zeros);
  }
};

/// The terms that a term is made of, each after its operands, itself last.
using Formula = SmallVector<TermId>;

struct LoopTerms {
  TermId variable, lower, upper, step;
};

class Terms {
public:
  explicit Terms(const Function &function) : function(function) {}
  virtual ~Terms() = default;

  const Term &operator[](TermId id) const { return terms[id]; }

  TermId get(Value value);
  TermId get(mlir::AffineExpr expr, ValueRange operands, unsigned dimensions);
  TermId getConstant(int64_t value);
  TermId getLeaf(Term::Kind kind, int64_t value = 0);
  TermId combine(Term::Kind kind, TermId a, TermId b, unsigned width = 64);

  /// Unknown without a block size.
  TermId getLinearThreadId();
  /// Whether any term so far depends on the warp size.
  bool hasWarpSize() const { return terms.idFor({Term::WarpSize}) != 0; }

  /// For the body of a counted loop, or one for each variable of a parallel
  /// one.
  SmallVector<LoopTerms, 1> getLoops(Block *block);
  /// For an arm of a branch: not 0 exactly when the arm runs.
  std::optional<TermId> getGuard(Block *block);
  /// How many blocks of the function lie around `block`.
  unsigned getDepth(Block *block);

  Formula getFormula(TermId id) const;
  /// Gives a leaf a value, or takes it away.
  void bind(TermId leaf, std::optional<int64_t> value) { values[leaf] = value; }
  /// Nothing if a leaf has no value or the result is undefined.
  std::optional<int64_t> evaluate(const Formula &formula);

private:
  /// Has the last word on the term of each value.
  virtual TermId refine(Value value, TermId id) { return id; }
  TermId add(Term term);
  TermId translate(Value value);
  TermId translateArgument(mlir::BlockArgument argument);
  TermId translateRegister(ThreadRegister source);
  TermId translateAffine(mlir::OpResult result);
  TermId getBlockSize(unsigned dimension);
  TermId reduce(Term::Kind kind, mlir::AffineMap map, ValueRange operands);
  TermId compare(mlir::arith::CmpIPredicate predicate, TermId a, TermId b);
  unsigned countZeros(const Term &term) const;

  const Function &function;
  llvm::UniqueVector<Term> terms;
  /// By id, which starts at 1. Id 0 is an absent operand.
  std::vector<std::optional<int64_t>> values = {0};
  DenseMap<Value, TermId> translated;
  DenseMap<Block *, unsigned> depths;
  unsigned nesting = 0;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_TERMS_H

//===- Coverage.h - The bytes that accesses reach ---------------*- C++ -*-===//

#ifndef SMEM_LIB_ANALYSIS_COVERAGE_H
#define SMEM_LIB_ANALYSIS_COVERAGE_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Models/Footprints.h"
#include "smem/Models/Indices.h"
#include "smem/Solver/Problem.h"

namespace smem {

/// A set of bytes.
class Coverage {
public:
  Coverage() = default;
  /// The first `size` bytes.
  explicit Coverage(int64_t size) { add(0, size); }
  explicit Coverage(solver::ByteRange range) {
    add(range.begin, range.end - range.begin);
  }

  void add(int64_t begin, int64_t bytes);
  void add(int64_t begin, ArrayRef<Footprint::Dimension> dimensions,
           int64_t bytes);
  bool isEmpty() const { return total == 0; }
  /// From the first byte to the last.
  solver::ByteRange getHull() const;

  /// Drops all bytes but those of `bounds`, which must be one run or a result
  /// of this function.
  void intersect(const Coverage &bounds);
  /// May intersect this set with `needed`.
  bool contains(const Coverage &needed);

private:
  std::vector<std::pair<int64_t, int64_t>> runs;
  /// With repeats, so at least the number of bytes.
  int64_t total = 0;
};

/// An access, for all values of the variables in its address and conditions.
struct Sweep {
  const Footprint *footprint;
  Index start;
  Team team = Team::None;
  /// Each is 1 where the access happens.
  SmallVector<Index, 1> conditions;

  /// The start, and then the conditions that may fail.
  SmallVector<const Index *> getParts() const;
};

/// Finds the bytes of sweeps, as far as a budget of work allows.
class Sweeper {
public:
  Sweeper(Indices &indices, int64_t &budget)
      : indices(indices), algebra(indices.getAlgebra()), budget(budget) {}

  Indices &getIndices() const { return indices; }
  /// The variables that `parts` depend on.
  SmallVector<unsigned> getVariables(ArrayRef<const Index *> parts) const;
  /// Whether `sweep` has at most `limit` points, and `kMaxPoints`.
  bool isSmall(const Sweep &sweep, int64_t limit) const;
  /// Returns false, having added nothing, if that is too much work.
  bool add(const Sweep &sweep, Coverage &coverage);

private:
  SmallVector<Footprint::Dimension>
  getPoints(const Sweep &sweep, ArrayRef<const Index *> parts) const;
  bool afford(ArrayRef<Footprint::Dimension> dimensions, size_t cost);
  bool addBox(const Sweep &sweep, Coverage &coverage);
  bool addTeams(const Sweep &sweep, Coverage &coverage);

  Indices &indices;
  IndexAlgebra &algebra;
  int64_t &budget;
};

/// Bounds the bytes that any thread may reach in any run of an access, counted
/// from the start of its buffer.
class AccessedBytes {
public:
  AccessedBytes(Model &model, const Function &function, const Aliases &aliases,
                Sweeper &sweeper)
      : model(model), function(function), aliases(aliases), sweeper(sweeper) {}

  /// Returns false, having added nothing, if the bytes have no bound.
  bool add(const Access &access, Coverage &bytes);
  /// Not empty, and within the `size` of the buffer.
  solver::ByteRange getRange(const Access &access, int64_t size);

private:
  /// Offers the bounds that can be swept, until one is accepted.
  bool tryBounds(const Access &access, function_ref<bool(Sweep &)> accepts);
  void addConditions(Operation *op, Sweep &sweep);

  Model &model;
  const Function &function;
  const Aliases &aliases;
  Sweeper &sweeper;
};

/// Whether no other function reads the buffer, and `reads` see its latest
/// instance.
bool isOnlyReadBy(const FunctionAnalysis &analysis, unsigned buffer,
                  ArrayRef<const Access *> reads);

/// Those bytes `among` some of a local buffer's that any of its `reads` may
/// see. Nothing if that may be all of them.
std::optional<Coverage> findReadBytes(const FunctionAnalysis &analysis,
                                      Sweeper &sweeper, unsigned buffer,
                                      ArrayRef<const Access *> reads,
                                      const Coverage &among);

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_COVERAGE_H

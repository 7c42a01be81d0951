//===- Coverage.h - The bytes that accesses reach ---------------*- C++ -*-===//

#ifndef SMEM_LIB_ANALYSIS_COVERAGE_H
#define SMEM_LIB_ANALYSIS_COVERAGE_H

#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Models/Footprints.h"
#include "smem/Models/Indices.h"

namespace smem {

/// A set of bytes.
class Coverage {
public:
  Coverage() = default;
  /// The first `size` bytes.
  explicit Coverage(int64_t size) { add(0, size); }

  void add(int64_t begin, int64_t bytes);
  void add(int64_t begin, ArrayRef<Footprint::Dimension> dimensions,
           int64_t bytes);
  bool isEmpty() const { return total == 0; }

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
  /// Whether `sweep` has at most `kMaxPoints` points.
  bool isSmall(const Sweep &sweep) const;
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

/// The bytes of a local buffer that any of its `reads` may see. Nothing if that
/// may be all of them.
std::optional<Coverage> findReadBytes(const FunctionAnalysis &analysis,
                                      Sweeper &sweeper, unsigned buffer,
                                      ArrayRef<const Access *> reads);

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_COVERAGE_H

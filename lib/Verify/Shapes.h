//===- Shapes.h - Which thread accesses which bytes -------------*- C++ -*-===//

#ifndef SMEM_LIB_VERIFY_SHAPES_H
#define SMEM_LIB_VERIFY_SHAPES_H

#include "Sets.h"
#include "Terms.h"

#include "smem/Models/Footprints.h"

namespace smem::verify {

/// No more points than this, over threads, iterations and rows, are visited for
/// one access.
inline constexpr int64_t kMaxPoints = int64_t(1) << 23;

/// Equal shapes have equal ids; 0 is no shape.
using ShapeId = unsigned;

/// What decides whether and how often a block runs.
struct Scope {
  enum Kind { Other, Guard, Loop };
  Kind kind = Other;
  unsigned parent = 0;
  unsigned depth = 0;
  TermId guard = 0;
  LoopTerms loop = {};
  /// Each iteration is run by only some threads.
  bool isSharedOut = false;

  auto getKey() const {
    return std::tie(kind, parent, guard, loop.variable, loop.lower, loop.upper,
                    loop.step, isSharedOut);
  }
  bool operator<(const Scope &other) const { return getKey() < other.getKey(); }
};

/// A footprint with the loops and guards around it.
struct Shape {
  unsigned scope = 0;
  TermId start = 0;
  /// (stride, extent).
  SmallVector<std::pair<int64_t, int64_t>, 2> dimensions;
  int64_t runBytes = 0;
  TermId predicate = 0;
  /// The concurrent region around it.
  Region *group = nullptr;
  Team team = Team::None;

  auto getKey() const {
    return std::tie(scope, start, dimensions, runBytes, predicate, group, team);
  }
  bool operator<(const Shape &other) const { return getKey() < other.getKey(); }
};

/// Bytes that one thread accesses.
struct Run {
  static constexpr int64_t kSeveralThreads = -1;
  ByteRange bytes;
  int64_t thread;
};

struct Runs {
  /// Sorted by their beginnings.
  std::vector<Run> runs;
  int64_t end = 0;
  /// No point had to be left out.
  bool isComplete = true;
  /// How many were visited.
  int64_t points = 0;
  /// The group whose threads make the runs; null for the whole block's.
  Region *group = nullptr;
};

/// The leaves that tell threads apart, each with its extent.
using Threads = SmallVector<std::pair<TermId, int64_t>, 3>;

/// Answers questions about footprints by trying every thread and iteration.
class Shapes {
public:
  Shapes(const Model &model, const Function &function)
      : terms(function), model(model), function(function) {}

  ShapeId get(const Footprint &footprint, Block *block, Team team = Team::None);

  /// Whether `block` is an arm or a loop's body whose runs can be enumerated.
  bool isTransparent(Block *block);

  /// Bytes that surely are accessed each time that all threads run the block
  /// at `depth` around the shape. A `warpSize` of 0 is unknown.
  std::shared_ptr<const Runs> getRuns(ShapeId id, unsigned depth,
                                      int64_t warpSize = 0);
  /// In place of a depth: all bytes that may be accessed.
  static constexpr unsigned kPossible = ~0U;
  /// The fewest points that those take, by the constant bounds in the address.
  double estimatePoints(const Footprint &footprint, Block *block);
  /// Those of a footprint in `block`. Null unless all can be enumerated.
  std::shared_ptr<const Runs> getPossibleRuns(const Footprint &footprint,
                                              Block *block,
                                              int64_t warpSize = 0);

  /// Whether no two threads can access the same byte of `shared`, one through
  /// `a` and one through `b`. These count from `baseA` and `baseB`.
  bool isSameThread(ShapeId a, int64_t baseA, ShapeId b, int64_t baseB,
                    ByteRange shared);

  Terms terms;

private:
  unsigned getScope(Block *block);
  SmallVector<Scope> getScopes(const Shape &shape, unsigned depth) const;
  Runs findSureRuns(const Shape &shape, unsigned depth, int64_t warpSize);
  Runs findRunsOfAllIterations(const Shape &shape, unsigned depth,
                               int64_t warpSize);
  Runs findPossibleRuns(const Shape &shape);
  Threads getThreads(Region *group);
  void spreadOverAnyBlock(SmallVectorImpl<Scope> &around, Threads &threads);
  bool isTiling(ShapeId id);

  const Model &model;
  const Function &function;
  llvm::UniqueVector<Scope> scopes;
  llvm::UniqueVector<Shape> shapes;
  DenseMap<Block *, unsigned> scopeOf;
  DenseMap<std::tuple<ShapeId, unsigned, int64_t>, std::shared_ptr<const Runs>>
      known;
  int64_t knownRuns = 0;
  DenseMap<std::tuple<ShapeId, ShapeId, int64_t, int64_t, int64_t>, bool>
      sameThread;
};

/// Visits `shape` for all `threads` and all iterations of the loops of
/// `scopes`. A guard without a value counts as `unknownGuard`.
Runs findRuns(Terms &terms, const Shape &shape, ArrayRef<Scope> scopes,
              const Threads &threads, bool unknownGuard);

/// The bytes that teams of `teamSize` write, when all their `threads` make the
/// access in the same iteration.
Runs findTeamRuns(Terms &terms, const Shape &shape, ArrayRef<Scope> scopes,
                  const Threads &threads, int64_t teamSize);

/// Joins the runs that meet.
SmallVector<ByteRange, 1> joinRuns(const Runs &runs);

/// Rewrites `shape`, over all `threads` and the loops of `scopes`, as a shape
/// with a constant start and more dimensions, sorted by stride. Only where the
/// address is linear, and each loop has the same trip count every time.
std::optional<Shape> linearize(Terms &terms, const Shape &shape,
                               ArrayRef<Scope> scopes, const Threads &threads);

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_SHAPES_H

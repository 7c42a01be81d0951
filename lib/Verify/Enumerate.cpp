//===- Enumerate.cpp - Try every thread and every iteration ---------------===//

#include "Shapes.h"

#include "smem/Dialect/Attributes.h"

#include <map>

using namespace smem;
using namespace smem::verify;

namespace {

class Enumeration {
public:
  Enumeration(Terms &terms, const Shape &shape, bool unknownGuard,
              int64_t teamSize = 0)
      : terms(terms), shape(shape), start(terms.getFormula(shape.start)),
        unknownGuard(unknownGuard), teamSize(teamSize) {}

  Runs run(ArrayRef<Scope> scopes, const Threads &threads) {
    prepare(scopes);
    if (teamSize)
      linearId = use(terms.getLinearThreadId());
    Threads used;
    for (auto [leaf, extent] : threads) {
      if (isUsed.contains(leaf))
        used.emplace_back(leaf, extent);
      else if (extent > 1)
        isShared = true;
    }
    visitThreads(used, 0);
    for (const Run &run : result.runs)
      result.end = std::max(result.end, run.bytes.end);
    llvm::sort(result.runs, [](const Run &a, const Run &b) {
      return a.bytes.begin < b.bytes.begin;
    });
    return std::move(result);
  }

private:
  /// A guard has only the first formula.
  struct Level {
    TermId variable;
    Formula lower, upper, step;
    /// If not, one iteration stands for all.
    bool isVariableUsed;
  };

  /// The threads of one team that have come to the access in one iteration.
  struct Meeting {
    int64_t threads = 0;
    int64_t address = 0;
    bool agrees = true;
  };

  Formula use(TermId id) {
    Formula formula = terms.getFormula(id);
    isUsed.insert_range(formula);
    return formula;
  }

  void prepare(ArrayRef<Scope> scopes) {
    isUsed.insert_range(start);
    for (const Scope &scope : llvm::reverse(scopes)) {
      const LoopTerms &loop = scope.loop;
      if (scope.kind == Scope::Guard)
        levels.push_back({0, use(scope.guard)});
      else
        levels.push_back({loop.variable, use(loop.lower), use(loop.upper),
                          use(loop.step), isUsed.contains(loop.variable)});
    }
  }

  bool spend() {
    bool mayGoOn = ++result.points <= kMaxPoints;
    result.isComplete &= mayGoOn;
    return mayGoOn;
  }

  void visitThreads(ArrayRef<std::pair<TermId, int64_t>> threads,
                    int64_t number) {
    if (threads.empty()) {
      thread = isShared ? Run::kSeveralThreads : number;
      return visitLevels(levels);
    }
    auto [leaf, extent] = threads.front();
    for (int64_t id = 0; id < extent && spend(); ++id) {
      terms.bind(leaf, id);
      visitThreads(threads.drop_front(), number * extent + id);
    }
    terms.bind(leaf, std::nullopt);
  }

  /// The outermost level is the last.
  void visitLevels(ArrayRef<Level> rest) {
    for (; !rest.empty() && !rest.back().variable; rest = rest.drop_back())
      if (!terms.evaluate(rest.back().lower).value_or(unknownGuard))
        return;
    if (!rest.empty())
      return visitLoop(rest.back(), rest.drop_back());
    std::optional<int64_t> first = evaluateSmall(start);
    if (first && teamSize)
      meet(*first);
    else if (first)
      visitRows(shape.dimensions, *first);
  }

  /// The last thread of a team to arrive adds the bytes of all.
  void meet(int64_t address) {
    int64_t id = *terms.evaluate(linearId);
    if (shape.team == Team::Warpgroup && id >= teamSize)
      return;
    Meeting &meeting = meetings[{id / teamSize, trips}];
    bool isGather = shape.team == Team::Gather;
    if (isGather ? id % teamSize == 0 : meeting.threads == 0)
      meeting.address = address;
    meeting.agrees &= isGather || meeting.address == address;
    if (++meeting.threads != teamSize || !meeting.agrees)
      return;
    if (isGather)
      add({meeting.address, meeting.address + teamSize * shape.runBytes});
    else
      visitRows(shape.dimensions, meeting.address);
  }

  void visitLoop(const Level &loop, ArrayRef<Level> inner) {
    std::optional<int64_t> lower = evaluateSmall(loop.lower);
    std::optional<int64_t> upper = evaluateSmall(loop.upper);
    std::optional<int64_t> step = evaluateSmall(loop.step);
    if (!lower || !upper || step.value_or(0) <= 0) {
      result.isComplete = false;
      return;
    }
    trips.push_back(0);
    for (int64_t i = *lower; i < *upper && spend(); i += *step) {
      ++trips.back();
      terms.bind(loop.variable, i);
      visitLevels(inner);
      if (!loop.isVariableUsed)
        break;
    }
    trips.pop_back();
    terms.bind(loop.variable, std::nullopt);
  }

  void visitRows(ArrayRef<std::pair<int64_t, int64_t>> dimensions,
                 int64_t begin) {
    if (dimensions.empty())
      return add({begin, begin + shape.runBytes});
    auto [stride, extent] = dimensions.back();
    for (int64_t i = 0; i < extent && spend(); ++i)
      visitRows(dimensions.drop_back(), begin + i * stride);
  }

  void add(ByteRange bytes) {
    if (!result.runs.empty()) {
      Run &last = result.runs.back();
      if (last.thread == thread && last.bytes.end == bytes.begin) {
        last.bytes.end = bytes.end;
        return;
      }
    }
    result.runs.push_back({bytes, thread});
  }

  /// Larger values are left out, so that no sum overflows.
  std::optional<int64_t> evaluateSmall(const Formula &formula) {
    std::optional<int64_t> value = terms.evaluate(formula);
    if (value && *value >= -kMaxBytes && *value <= kMaxBytes)
      return value;
    result.isComplete = false;
    return std::nullopt;
  }

  Terms &terms;
  const Shape &shape;
  Formula start;
  bool unknownGuard;
  /// 0 if each thread accesses the bytes by itself.
  int64_t teamSize;
  Formula linearId;
  /// For each loop around the point, how many iterations have begun.
  SmallVector<int64_t, 4> trips;
  std::map<std::pair<int64_t, SmallVector<int64_t, 4>>, Meeting> meetings;
  SmallVector<Level, 0> levels;
  DenseSet<TermId> isUsed;
  /// Several threads do the same as the one that is visited.
  bool isShared = false;
  int64_t thread = 0;
  Runs result;
};

} // namespace

Runs verify::findRuns(Terms &terms, const Shape &shape, ArrayRef<Scope> scopes,
                      const Threads &threads, bool unknownGuard) {
  return Enumeration(terms, shape, unknownGuard).run(scopes, threads);
}

Runs verify::findTeamRuns(Terms &terms, const Shape &shape,
                          ArrayRef<Scope> scopes, const Threads &threads,
                          int64_t teamSize) {
  return Enumeration(terms, shape, /*unknownGuard=*/false, teamSize)
      .run(scopes, threads);
}

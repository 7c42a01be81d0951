//===- Interference.cpp - Which buffers may not overlap -------------------===//

#include "smem/Analysis/Interference.h"

#include "Limits.h"
#include "Steps.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <map>

using namespace mlir;
using namespace smem;

using solver::Interval;

void smem::mergeIntervals(Lifetime &lifetime) {
  llvm::sort(lifetime,
             [](Interval a, Interval b) { return a.lower < b.lower; });
  size_t size = 0;
  for (Interval interval : lifetime) {
    if (size != 0 && interval.lower <= lifetime[size - 1].upper)
      lifetime[size - 1].upper =
          std::max(lifetime[size - 1].upper, interval.upper);
    else
      lifetime[size++] = interval;
  }
  lifetime.resize(size);
}

bool smem::intersect(ArrayRef<Interval> a, ArrayRef<Interval> b) {
  return llvm::any_of(a, [&](Interval x) {
    const Interval *y = llvm::partition_point(
        b, [&](Interval y) { return y.upper <= x.lower; });
    return y != b.end() && y->lower < x.upper;
  });
}

namespace {

class InterferenceBuilder {
public:
  InterferenceBuilder(const FunctionAnalysis &analysis,
                      const Liveness &liveness)
      : analysis(analysis), graph(analysis.graph), uses(analysis.uses),
        liveness(liveness), runEnds(graph.size()) {
    problem.buffers.resize(uses.buffers.size());
    for (unsigned node = graph.size(); node-- > 0;) {
      bool goesOn =
          node + 1 < graph.size() && getTime(node + 1) - getTime(node) <= 1;
      runEnds[node] = goesOn ? runEnds[node + 1] : node + 1;
    }
  }

  solver::Problem build(bool hasGroupBarriers) {
    SmallVector<unsigned> exclusive;
    DenseSet<unsigned> held;
    for (const InFlight &pending : uses.inFlight)
      held.insert(pending.alias);
    for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll())) {
      // A phi that is redefined under an access holds two buffers at once.
      if (alias.buffers.size() > 1 && !held.contains(index) &&
          analysis.uniformity.isUniform(alias.value))
        exclusive.push_back(index);
      else
        addToLifetimes(alias.buffers, liveness.getRanges(index));
    }
    if (!addExclusiveConflicts(exclusive)) {
      problem.conflicts.clear();
      for (unsigned alias : exclusive)
        addToLifetimes(uses.getBuffers(alias), liveness.getRanges(alias));
    }
    addConcurrentConflicts(hasGroupBarriers);
    addPendingIntoGroups();
    for (auto [buffer, entry] : llvm::zip(uses.buffers, problem.buffers)) {
      mergeIntervals(entry.lifetime);
      if (!buffer.isLocal)
        continue;
      entry.size = buffer.site->size;
      entry.alignment = buffer.alignment;
      entry.pinnedOffset = buffer.site->pinnedOffset;
    }
    exemptStagings();
    return std::move(problem);
  }

  std::vector<Lifetime> addPhis(const solver::Problem &built) {
    problem.buffers = built.buffers;
    for (auto [index, alias] : llvm::enumerate(uses.aliases.getAll()))
      if (alias.isPhi() || isStagingInput(index))
        addToLifetimes(alias.buffers, liveness.getRanges(index));
    std::vector<Lifetime> lifetimes;
    for (solver::Buffer &buffer : problem.buffers)
      mergeIntervals(lifetimes.emplace_back(std::move(buffer.lifetime)));
    return lifetimes;
  }

  /// For a builder whose liveness is that of parts. Returns whether any buffer
  /// has got a window.
  bool addWindows(solver::Problem &built) const {
    // What the groups of a concurrent op access, they keep whole.
    DenseSet<unsigned> inGroups;
    for (const Access &access : uses.accesses)
      if (graph[access.node].group)
        inGroups.insert(access.alias);
    for (const InFlight &pending : uses.inFlight)
      if (graph[pending.node].group)
        inGroups.insert(pending.alias);
    std::vector<unsigned> firsts = uses.numberParts();
    bool hasWindows = false;
    for (auto [index, buffer] : llvm::enumerate(uses.buffers)) {
      if (buffer.cuts.empty() || !buffer.isLocal || inGroups.contains(index) ||
          isStagingInput(index) || meetsNextCall(analysis, buffer) ||
          isKeptBetweenCalls(analysis, buffer))
        continue;
      followParts(buffer, firsts[index], built.buffers[index]);
      hasWindows |= !built.buffers[index].windows.empty();
    }
    return hasWindows;
  }

private:
  void followParts(const Buffer &buffer, unsigned first,
                   solver::Buffer &entry) const {
    // By time, the parts that come to life or die.
    std::map<int64_t, PartSet> changes;
    for (unsigned part : llvm::seq(buffer.getNumParts()))
      for (Interval time : getTimes(liveness.getRanges(first + part)))
        for (int64_t bound : {time.lower, time.upper})
          changes[bound] ^= PartSet(1) << part;
    entry.lifetime.clear();
    PartSet live = 0;
    int64_t since = 0;
    for (auto [time, change] : changes) {
      Interval span{std::exchange(since, time), time};
      PartSet parts = std::exchange(live, live ^ change);
      if (parts == 0)
        continue;
      auto [begin, end] = buffer.getBytes(parts);
      solver::Window *last =
          entry.windows.empty() ? nullptr : &entry.windows.back();
      if (end - begin == entry.size)
        entry.lifetime.push_back(span);
      else if (last && last->time.upper == span.lower &&
               last->bytes.begin == begin && last->bytes.end == end)
        last->time.upper = span.upper;
      else
        entry.windows.push_back({span, {begin, end}});
    }
    mergeIntervals(entry.lifetime);
  }

  unsigned getTime(unsigned node) const {
    return analysis.divergent.getTime(node);
  }
  bool isLocal(unsigned buffer) const { return uses.buffers[buffer].isLocal; }

  Lifetime getTimes(ArrayRef<NodeRange> ranges) const {
    Lifetime times;
    for (auto [begin, end] : ranges)
      for (unsigned node = begin; node < end; node = runEnds[node])
        times.push_back(
            {getTime(node), getTime(std::min(end, runEnds[node]) - 1) + 1});
    mergeIntervals(times);
    return times;
  }

  void addToLifetimes(ArrayRef<unsigned> buffers, ArrayRef<NodeRange> ranges) {
    Lifetime times = getTimes(ranges);
    for (unsigned buffer : buffers)
      if (isLocal(buffer))
        llvm::append_range(problem.buffers[buffer].lifetime, times);
  }

  /// Fails, and adds none, if there would be too many.
  bool addConflicts(ArrayRef<unsigned> these, ArrayRef<unsigned> those) {
    if ((numPairs += these.size() * those.size()) > kMaxConflicts)
      return false;
    for (unsigned a : these)
      for (unsigned b : those)
        if (a != b && isLocal(a) && isLocal(b))
          problem.conflicts.emplace_back(a, b);
    return true;
  }

  /// The buffers of an exclusive phi conflict with all that is live beside
  /// it, but not with each other, which lifetimes cannot say.
  bool addExclusiveConflicts(ArrayRef<unsigned> exclusive) {
    if (exclusive.empty())
      return true;
    struct Span : Interval {
      unsigned alias;
    };
    std::vector<Span> spans;
    for (auto [index, buffer] : llvm::enumerate(problem.buffers)) {
      mergeIntervals(buffer.lifetime);
      for (Interval interval : buffer.lifetime)
        spans.push_back({interval, static_cast<unsigned>(index)});
    }
    for (unsigned alias : exclusive)
      for (Interval interval : getTimes(liveness.getRanges(alias)))
        spans.push_back({interval, alias});
    llvm::sort(spans, [](const Span &a, const Span &b) {
      return std::pair(a.lower, a.alias) < std::pair(b.lower, b.alias);
    });

    std::vector<Span> openBuffers;
    std::vector<Span> openPhis;
    auto conflictWith = [&](std::vector<Span> &open, const Span &span) {
      llvm::erase_if(open, [&](Span &old) { return old.upper <= span.lower; });
      return llvm::all_of(open, [&](const Span &other) {
        return addConflicts(uses.getBuffers(span.alias),
                            uses.getBuffers(other.alias));
      });
    };
    for (const Span &span : spans) {
      bool isPhi = span.alias >= uses.buffers.size();
      if (!conflictWith(openPhis, span) ||
          (isPhi && !conflictWith(openBuffers, span)))
        return false;
      (isPhi ? openPhis : openBuffers).push_back(span);
    }
    return true;
  }

  /// A buffer that lives through one region lives through all of them, so only
  /// those that a region accesses need more than their lifetimes.
  void addConcurrentConflicts(bool hasGroupBarriers) {
    using Groups = llvm::MapVector<Region *, llvm::SetVector<unsigned>>;
    llvm::MapVector<Operation *, Groups> ops;
    for (const Access &access : uses.accesses)
      if (Region *group = graph[access.node].group)
        ops[group->getParentOp()][group].insert_range(
            uses.getBuffers(access.alias));

    for (auto &[op, groups] : ops) {
      auto [first, last] = graph.getSpan(op);
      SmallVector<unsigned> earlier;
      for (auto &[group, buffers] : groups) {
        if (!hasGroupBarriers || !addConflicts(earlier, buffers.getArrayRef()))
          addToLifetimes(buffers.getArrayRef(), NodeRange{first + 1, last});
        // Where no barrier can precede the regions, nothing passes into them.
        if (analysis.divergent.contains(first))
          addToLifetimes(buffers.getArrayRef(), NodeRange{first, first + 1});
        llvm::append_range(earlier, buffers);
      }
    }
  }

  bool isStagingInput(unsigned buffer) const {
    return llvm::any_of(analysis.stagings, [&](const ConsumerStaging &staging) {
      return llvm::binary_search(staging.inputs, buffer);
    });
  }

  /// Lifetimes cannot leave out one pair, so the inputs get conflicts instead.
  void exemptStagings() {
    if (analysis.stagings.empty())
      return;
    for (auto [index, input] : llvm::enumerate(problem.buffers)) {
      if (!isStagingInput(index))
        continue;
      Lifetime lifetime = std::exchange(input.lifetime, {});
      for (auto [other, entry] : llvm::enumerate(problem.buffers))
        if (intersect(lifetime, entry.lifetime))
          problem.conflicts.emplace_back(index, other);
    }
    llvm::erase_if(problem.conflicts, [&](solver::BufferPair pair) {
      return analysis.isStaged(pair.first, pair.second);
    });
  }

  /// Each group waits for its own accesses only, and some threads are in none.
  /// So what is in flight when the regions start lasts through all of them.
  void addPendingIntoGroups() {
    for (const InFlight &pending : uses.inFlight) {
      Region *group = graph[pending.node].group;
      if (group && graph.getStart(&group->front()) == pending.node) {
        auto [first, last] = graph.getSpan(group->getParentOp());
        addToLifetimes(uses.getBuffers(pending.alias),
                       NodeRange{first + 1, last});
      }
    }
  }

  const FunctionAnalysis &analysis;
  const FlowGraph &graph;
  const BufferUses &uses;
  const Liveness &liveness;
  /// From each node to here, times rise and skip none.
  std::vector<unsigned> runEnds;
  size_t numPairs = 0;
  solver::Problem problem;
};

} // namespace

Interference::Interference(const FunctionAnalysis &analysis,
                           bool provesOverwrites, bool hasGroupBarriers,
                           const Target *target)
    : analysis(analysis), provesOverwrites(provesOverwrites), target(target),
      overwrites(provesOverwrites ? findOverwrites(analysis, target)
                                  : std::vector<AliasAtNode>()),
      liveness(analysis, overwrites),
      problem(InterferenceBuilder(analysis, liveness).build(hasGroupBarriers)) {
}

std::vector<Lifetime> Interference::getLifetimes() const {
  return InterferenceBuilder(analysis, liveness).addPhis(problem);
}

std::optional<solver::Problem> Interference::getProblemOfParts() const {
  if (analysis.uses.numberParts().back() == 0)
    return std::nullopt;
  Liveness parts = Liveness::ofParts(
      analysis, overwrites,
      provesOverwrites ? findOverwritesOfParts(analysis, target)
                       : std::vector<AliasAtNode>());
  solver::Problem finer = problem;
  if (!InterferenceBuilder(analysis, parts).addWindows(finer))
    return std::nullopt;
  return finer;
}

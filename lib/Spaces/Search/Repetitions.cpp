//===- Repetitions.cpp - Plan repeated layers as a loop -------------------===//
//
// A stack of equal layers is a loop that was unrolled. A few iterations in its
// middle are planned in lockstep, so that each prefetches for the next what the
// one before has prefetched for it. That steady state then serves all of them.
//
//===----------------------------------------------------------------------===//

#include "Search/Search.h"

#include "llvm/ADT/MapVector.h"

using namespace smem;
using namespace smem::spaces;

static constexpr unsigned kMaxPeriod = 64;
static constexpr unsigned kMinIterations = 4;
static constexpr unsigned kPlannedIterations = 5;

namespace {
struct Run {
  unsigned first = 0;
  unsigned period = 0;
  unsigned tripCount = 0;
};
} // namespace

static bool areAlike(const OpStep &a, const OpStep &b) {
  return a.op->getName() == b.op->getName() && a.work.flops == b.work.flops &&
         a.work.slowBytes == b.work.slowBytes &&
         llvm::equal(a.op->getOperandTypes(), b.op->getOperandTypes());
}

/// The longest run of iterations from `first` on, with the shortest period.
static Run findRun(const Program &program, unsigned block, unsigned first) {
  auto count = static_cast<unsigned>(program.blocks[block].steps.size());
  Run best;
  for (unsigned period = 1;
       period <= kMaxPeriod && first + kMinIterations * period <= count;
       ++period) {
    if (best.period != 0 && period % best.period == 0 &&
        2 * period <= best.period * best.tripCount)
      continue;
    unsigned end = first + period;
    while (end < count && areAlike(program.getStep(block, end),
                                   program.getStep(block, end - period)))
      ++end;
    unsigned tripCount = (end - first) / period;
    if (tripCount >= kMinIterations &&
        tripCount * period > best.tripCount * best.period)
      best = {first, period, tripCount};
  }
  return best;
}

/// Equal for buffers that are used alike, some iterations apart.
static std::vector<int64_t> getSignature(const spaces::Buffer &buffer,
                                         const Run &run) {
  const LiveRange &range = buffer.ranges.front();
  unsigned first = range.points.front().position;
  std::vector<int64_t> signature = {
      (first - run.first) % run.period, range.size, buffer.alignment,
      buffer.canBeWhole,
      reinterpret_cast<intptr_t>(range.home.getType().getAsOpaquePointer())};
  for (const UsePoint &point : range.points)
    llvm::append_values(signature, point.position - first, point.writes,
                        point.canBeFast, point.needsContents,
                        point.isNeededAfter, point.fills);
  return signature;
}

static Repetition findParts(const Program &program, ArrayRef<unsigned> buffers,
                            const Run &run) {
  llvm::MapVector<std::vector<int64_t>, std::vector<unsigned>,
                  std::map<std::vector<int64_t>, unsigned>>
      parts;
  for (unsigned buffer : buffers)
    parts[getSignature(program.buffers[buffer], run)].push_back(buffer);
  Repetition repetition{run.period};
  for (auto &[signature, part] : parts)
    if (part.size() >= kMinIterations)
      repetition.parts.push_back(std::move(part));
  return repetition;
}

static unsigned getStart(const Program &program, unsigned buffer) {
  return program.buffers[buffer].ranges.front().points.front().position;
}

std::vector<Repetition> spaces::findRepetitions(const Program &program) {
  std::vector<std::vector<unsigned>> buffersOf(program.blocks.size());
  for (auto [index, buffer] : llvm::enumerate(program.buffers))
    if (buffer.ranges.size() == 1)
      buffersOf[buffer.ranges.front().block].push_back(index);
  std::vector<Repetition> repetitions;
  for (auto [block, buffers] : llvm::enumerate(buffersOf)) {
    if (buffers.size() < kMinIterations)
      continue;
    llvm::sort(buffers, [&](unsigned a, unsigned b) {
      return std::pair(getStart(program, a), a) <
             std::pair(getStart(program, b), b);
    });
    ArrayRef<unsigned> rest = buffers;
    for (unsigned first = 0; first < program.blocks[block].steps.size();) {
      Run run = findRun(program, block, first);
      rest = rest.drop_while(
          [&](unsigned buffer) { return getStart(program, buffer) < first; });
      first += std::max(run.period * run.tripCount, 1U);
      if (run.tripCount == 0)
        continue;
      ArrayRef<unsigned> inRun = rest.take_while(
          [&](unsigned buffer) { return getStart(program, buffer) < first; });
      Repetition found = findParts(program, inRun, run);
      if (!found.parts.empty())
        repetitions.push_back(std::move(found));
    }
  }
  return repetitions;
}

/// Gives `to` the assignment of `from`, as far as it is legal there.
static bool imitate(Plan &plan, unsigned from, unsigned to,
                    Assignment assignment) {
  const Program &program = plan.program;
  const LiveRange &range = program.buffers[to].ranges.front();
  int64_t shift = int64_t{getStart(program, to)} - getStart(program, from);
  int64_t freeFrom = 0;
  for (Residency &residency : assignment.residencies) {
    const UsePoint &first = range.points[residency.first];
    if (residency.isKept || residency.wraps || first.earliest > first.position)
      return false;
    for (unsigned &start : residency.prefetches)
      start = std::max({start + shift, int64_t{first.earliest}, freeFrom});
    freeFrom = range.points[residency.last].position + 1;
    if (!residency.eviction)
      continue;
    int64_t latest = program.blocks[range.block].getLastPosition();
    residency.eviction->start =
        std::min(residency.eviction->start + shift, latest);
    residency.eviction->wait = freeFrom =
        std::min(residency.eviction->wait + shift, latest);
  }
  return plan.set(to, assignment);
}

namespace {

class SteadyState {
public:
  SteadyState(Plan &plan, const Repetition &repetition) : plan(plan) {
    const Program &program = plan.program;
    ArrayRef<unsigned> longest =
        *llvm::max_element(repetition.parts, [](const auto &a, const auto &b) {
          return a.size() < b.size();
        });
    unsigned middle = getStart(program, longest[longest.size() / 2]);
    unsigned radius = kPlannedIterations * repetition.period / 2;
    for (ArrayRef<unsigned> all : repetition.parts) {
      ArrayRef<unsigned> near =
          all.drop_while([&](unsigned buffer) {
               return getStart(program, buffer) + radius < middle;
             })
              .take_while([&](unsigned buffer) {
                return getStart(program, buffer) <= middle + radius;
              });
      if (!near.empty() && llvm::all_of(all, [&](unsigned buffer) {
            return plan[buffer].isSlow();
          }))
        parts.push_back({all, near, near[near.size() / 2]});
    }
  }

  void run() {
    constexpr size_t kMovesPerPart = 60;
    for (size_t move = 0;
         move < kMovesPerPart * parts.size() * plan.options.effort; ++move)
      improve();
    for (const Part &part : parts) {
      Assignment steady = plan[part.model];
      for (unsigned buffer : part.all)
        if (!llvm::is_contained(part.near, buffer))
          imitate(plan, part.model, buffer, steady);
    }
  }

private:
  struct Part {
    ArrayRef<unsigned> all;
    /// Those in the planned iterations, and the one that they follow.
    ArrayRef<unsigned> near;
    unsigned model;
  };

  /// All of the planned iterations get the same assignment, or none.
  void placeTogether(const Part &part) {
    Choices choices;
    choices.maxIdle = random.oneIn(2) ? choices.maxIdle : random.below(4);
    choices.random = &random;
    choices.acceptsNoGain = random.oneIn(2);
    place(plan, part.model, choices);
    Assignment assignment = plan.clear(part.model);
    if (!llvm::all_of(part.near, [&](unsigned buffer) {
          return imitate(plan, part.model, buffer, assignment);
        }))
      for (unsigned buffer : part.near)
        plan.clear(buffer);
  }

  void improve() {
    SmallVector<const Part *, 3> chosen;
    for (unsigned count = 1 + random.below(3); count != 0; --count)
      if (const Part *part = &parts[random.below(parts.size())];
          !llvm::is_contained(chosen, part))
        chosen.push_back(part);
    Time before = plan.getCost();
    SmallVector<std::pair<unsigned, Assignment>> old;
    for (const Part *part : chosen)
      for (unsigned buffer : part->near)
        old.emplace_back(buffer, plan.clear(buffer));
    for (const Part *part : chosen)
      placeTogether(*part);
    if (plan.getCost() > before)
      restore(plan, old);
  }

  Plan &plan;
  std::vector<Part> parts;
  Random random;
};

} // namespace

void spaces::planRepetition(Plan &plan, const Repetition &repetition) {
  SteadyState(plan, repetition).run();
}

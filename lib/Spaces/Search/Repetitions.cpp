//===- Repetitions.cpp - Plan one trip of a repetition --------------------===//
//
// A stack of equal layers is a loop that was unrolled. A few trips in its
// middle are planned in lockstep, so that each prefetches for the next what the
// one before has prefetched for it. That steady trip then serves all of them.
//
//===----------------------------------------------------------------------===//

#include "Search/Search.h"

#include "llvm/ADT/MapVector.h"

using namespace smem;
using namespace smem::spaces;

static constexpr unsigned kMaxPeriod = 64;
static constexpr unsigned kLeastTrips = 4;
static constexpr unsigned kPlannedTrips = 5;

namespace {
struct Run {
  unsigned first = 0;
  unsigned period = 0;
  unsigned trips = 0;
};
} // namespace

static bool areAlike(const OpStep &a, const OpStep &b) {
  return a.op->getName() == b.op->getName() && a.work.flops == b.work.flops &&
         a.work.slowBytes == b.work.slowBytes &&
         llvm::equal(a.op->getOperandTypes(), b.op->getOperandTypes());
}

/// The longest run of trips that starts at `first`, with the shortest period.
static Run findRun(const Program &program, unsigned body, unsigned first) {
  auto count = static_cast<unsigned>(program.bodies[body].steps.size());
  Run best;
  for (unsigned period = 1;
       period <= kMaxPeriod && first + kLeastTrips * period <= count;
       ++period) {
    if (best.period != 0 && period % best.period == 0 &&
        2 * period <= best.period * best.trips)
      continue;
    unsigned end = first + period;
    while (end < count && areAlike(program.getStep(body, end),
                                   program.getStep(body, end - period)))
      ++end;
    unsigned trips = (end - first) / period;
    if (trips >= kLeastTrips && trips * period > best.trips * best.period)
      best = {first, period, trips};
  }
  return best;
}

/// Equal for buffers that are used alike, some trips apart.
static std::vector<int64_t> getSignature(const spaces::Buffer &buffer,
                                         const Run &run) {
  const Track &track = buffer.tracks.front();
  unsigned first = track.visits.front().position;
  std::vector<int64_t> signature = {
      (first - run.first) % run.period, track.size, buffer.alignment,
      buffer.canBeWhole,
      reinterpret_cast<intptr_t>(track.home.getType().getAsOpaquePointer())};
  for (const Visit &visit : track.visits)
    llvm::append_values(signature, visit.position - first, visit.writes,
                        visit.canBeFast, visit.needsContents,
                        visit.isNeededAfter, visit.fills);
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
    if (part.size() >= kLeastTrips)
      repetition.parts.push_back(std::move(part));
  return repetition;
}

static unsigned getStart(const Program &program, unsigned buffer) {
  return program.buffers[buffer].tracks.front().visits.front().position;
}

std::vector<Repetition> spaces::findRepetitions(const Program &program) {
  std::vector<std::vector<unsigned>> buffersOf(program.bodies.size());
  for (auto [index, buffer] : llvm::enumerate(program.buffers))
    if (buffer.tracks.size() == 1)
      buffersOf[buffer.tracks.front().body].push_back(index);
  std::vector<Repetition> repetitions;
  for (auto [body, buffers] : llvm::enumerate(buffersOf)) {
    if (buffers.size() < kLeastTrips)
      continue;
    llvm::sort(buffers, [&](unsigned a, unsigned b) {
      return std::pair(getStart(program, a), a) <
             std::pair(getStart(program, b), b);
    });
    ArrayRef<unsigned> rest = buffers;
    for (unsigned first = 0; first < program.bodies[body].steps.size();) {
      Run run = findRun(program, body, first);
      rest = rest.drop_while(
          [&](unsigned buffer) { return getStart(program, buffer) < first; });
      first += std::max(run.period * run.trips, 1U);
      if (run.trips == 0)
        continue;
      Repetition found =
          findParts(program, rest.take_while([&](unsigned buffer) {
            return getStart(program, buffer) < first;
          }),
                    run);
      if (!found.parts.empty())
        repetitions.push_back(std::move(found));
    }
  }
  return repetitions;
}

/// Gives `to` the residence of `from`, as far as it is legal there.
static bool imitate(Plan &plan, unsigned from, unsigned to,
                    Residence residence) {
  const Program &program = plan.program;
  const Track &track = program.buffers[to].tracks.front();
  int64_t shift = int64_t{getStart(program, to)} - getStart(program, from);
  int64_t freeFrom = 0;
  for (Stay &stay : residence.stays) {
    const Visit &first = track.visits[stay.first];
    if (stay.isKept || stay.wraps || first.earliest > first.position)
      return false;
    for (unsigned &start : stay.prefetches)
      start = std::max({start + shift, int64_t{first.earliest}, freeFrom});
    freeFrom = track.visits[stay.last].position + 1;
    if (!stay.eviction)
      continue;
    auto latest =
        static_cast<int64_t>(program.bodies[track.body].steps.size() - 1);
    stay.eviction->start = std::min(stay.eviction->start + shift, latest);
    stay.eviction->wait = freeFrom =
        std::min(stay.eviction->wait + shift, latest);
  }
  return plan.set(to, residence);
}

namespace {

class SteadyTrip {
public:
  SteadyTrip(Plan &plan, const Repetition &repetition) : plan(plan) {
    const Program &program = plan.program;
    ArrayRef<unsigned> longest =
        *llvm::max_element(repetition.parts, [](const auto &a, const auto &b) {
          return a.size() < b.size();
        });
    unsigned middle = getStart(program, longest[longest.size() / 2]);
    unsigned radius = kPlannedTrips * repetition.period / 2;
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
      Residence steady = plan[part.model];
      for (unsigned buffer : part.all)
        if (!llvm::is_contained(part.near, buffer))
          imitate(plan, part.model, buffer, steady);
    }
  }

private:
  struct Part {
    ArrayRef<unsigned> all;
    /// Those in the planned trips, and the one that they follow.
    ArrayRef<unsigned> near;
    unsigned model;
  };

  /// All of the planned trips get it, or none.
  void placeTogether(const Part &part) {
    Choices choices;
    choices.hold = random.oneIn(2) ? choices.hold : random.below(4);
    choices.random = &random;
    choices.isHopeful = random.oneIn(2);
    place(plan, part.model, choices);
    Residence residence = plan.clear(part.model);
    if (!llvm::all_of(part.near, [&](unsigned buffer) {
          return imitate(plan, part.model, buffer, residence);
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
    SmallVector<std::pair<unsigned, Residence>> old;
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
  SteadyTrip(plan, repetition).run();
}

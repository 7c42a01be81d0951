//===- Search.cpp - Find a good plan --------------------------------------===//
//
// A few greedy passes compete. The best is improved by taking out some buffers
// that are used close together, and placing them again in another way.
//
//===----------------------------------------------------------------------===//

#include "Search/Search.h"

using namespace smem;
using namespace smem::spaces;

static double getSaving(const Program &program, const Machine &machine,
                        const spaces::Buffer &buffer) {
  Time saved = 0;
  for (const Use &use : buffer.uses) {
    const OpStep &step = program.steps[use.step];
    Work faster = {step.work.flops, step.work.slowBytes - use.bytes,
                   step.work.fastBytes + use.bytes};
    // Bandwidth that an op does not need is still there for copies.
    Time gain = machine.getTime(step.work) - machine.getTime(faster) +
                machine.getSlowTime({0, use.bytes}) / 16;
    saved += gain * program.blocks[step.block].totalRuns;
  }
  return saved / static_cast<double>(std::max<int64_t>(buffer.size, 1));
}

/// The buffers that may move, by the time that they save for each byte.
static std::vector<unsigned> rankBuffers(const Program &program,
                                         const Machine &machine) {
  std::vector<std::pair<double, unsigned>> savings;
  for (auto [index, buffer] : llvm::enumerate(program.buffers))
    if (!buffer.mustBeWhole && (buffer.canBeWhole || !buffer.ranges.empty()))
      savings.emplace_back(-getSaving(program, machine, buffer), index);
  llvm::sort(savings);
  auto order = llvm::make_second_range(savings);
  return {order.begin(), order.end()};
}

void spaces::restore(Plan &plan,
                     ArrayRef<std::pair<unsigned, Assignment>> old) {
  for (const auto &[buffer, assignment] : old)
    plan.clear(buffer);
  for (const auto &[buffer, assignment] : old)
    plan.set(buffer, assignment);
}

namespace {

/// A plan, and the buffers of it that may still change.
struct Candidate {
  Candidate(const Program &program, const Options &options, int64_t capacity,
            ArrayRef<unsigned> ranked)
      : plan(program, options, capacity), open(ranked) {}

  void settleCopies() {
    DenseSet<unsigned> settled(llvm::from_range, replaceCopies(plan));
    llvm::erase_if(open,
                   [&](unsigned buffer) { return settled.contains(buffer); });
  }

  /// A buffer that fails is tried again once others have made time for copies.
  void fill(const Choices &choices) {
    for (const Choices &round : {choices, Choices()})
      for (unsigned buffer : open)
        if (plan[buffer].isSlow())
          place(plan, buffer, round);
  }

  Plan plan;
  std::vector<unsigned> open;
};

class Improver {
public:
  explicit Improver(Candidate &candidate)
      : plan(candidate.plan), open(candidate.open) {
    const Program &program = plan.program;
    std::vector<std::pair<unsigned, unsigned>> uses;
    for (unsigned buffer : open)
      for (const Use &use : program.buffers[buffer].uses)
        uses.emplace_back(use.step, buffer);
    llvm::sort(uses);
    llvm::append_range(users, llvm::make_second_range(uses));
  }

  Assignments run() {
    constexpr size_t kBaseWork = 1'500'000;
    constexpr size_t kWorkPerUse = 500;
    constexpr size_t kMovesPerBuffer = 600;
    constexpr size_t kMaxOpenInSmallPlan = 24;
    size_t effort = plan.options.effort;
    size_t budget =
        plan.getWork() + effort * (kBaseWork + kWorkPerUse * users.size());
    size_t moves = users.empty() ? 0 : effort * kMovesPerBuffer * open.size();
    // A small plan may get worse for a while, since its best is cheap to keep.
    bool acceptsWorse =
        open.size() <= kMaxOpenInSmallPlan && plan.program.buffers.size() < 256;
    Assignments best = plan.getAssignments();
    Time bestCost = plan.getCost();
    for (size_t move = 0; move < moves && plan.getWork() < budget; ++move) {
      Time slack = acceptsWorse && random.oneIn(16)
                       ? bestCost / (4 << random.below(4))
                       : 0;
      change(std::max(plan.getCost(), bestCost + slack));
      if (plan.getCost() >= bestCost)
        continue;
      bestCost = plan.getCost();
      if (acceptsWorse)
        best = plan.getAssignments();
    }
    return acceptsWorse ? best : plan.getAssignments();
  }

private:
  /// Keeps the change if the plan then costs at most `limit`.
  void change(Time limit) {
    constexpr size_t kNeighbours = 16;
    size_t width = std::min(kNeighbours, users.size());
    size_t first = random.below(users.size() - width + 1);
    SmallVector<std::pair<unsigned, Assignment>> old;
    for (unsigned count = 1 + random.below(5); count != 0; --count) {
      unsigned buffer = users[first + random.below(width)];
      if (!llvm::is_contained(llvm::make_first_range(old), buffer))
        old.emplace_back(buffer, plan.clear(buffer));
    }
    for (const auto &[buffer, assignment] : old) {
      Choices choices;
      choices.maxIdle =
          random.oneIn(2) ? choices.maxIdle : random.below(4) / 2.0;
      choices.random = random.oneIn(3) ? nullptr : &random;
      choices.acceptsNoGain = random.oneIn(3);
      if (!random.oneIn(10))
        place(plan, buffer, choices);
    }
    if (plan.getCost() > limit)
      restore(plan, old);
  }

  Plan &plan;
  ArrayRef<unsigned> open;
  /// The buffer of each use, in program order.
  std::vector<unsigned> users;
  Random random;
};

} // namespace

Assignments spaces::search(const Program &program, const Options &options,
                           int64_t capacity) {
  std::vector<unsigned> ranked = rankBuffers(program, options.machine);
  std::unique_ptr<Candidate> best;
  auto compete = [&](function_ref<void(Candidate &)> prepare) {
    auto candidate =
        std::make_unique<Candidate>(program, options, capacity, ranked);
    prepare(*candidate);
    if (!best || candidate->plan.getCost() < best->plan.getCost())
      best = std::move(candidate);
  };
  auto pinAll = [&](Candidate &candidate) {
    for (unsigned buffer : ranked)
      pin(candidate.plan, buffer);
  };
  if (options.strategy == Strategy::None)
    ranked.clear();
  if (options.strategy != Strategy::Auto) {
    compete(pinAll);
    return best->plan.getAssignments();
  }

  compete([&](Candidate &candidate) { candidate.fill({}); });
  compete([&](Candidate &candidate) { candidate.fill({/*maxIdle=*/2}); });
  compete([&](Candidate &candidate) {
    pinAll(candidate);
    candidate.fill({});
  });
  if (options.replacesCopies && !program.copies.empty())
    compete([&](Candidate &candidate) {
      candidate.settleCopies();
      candidate.fill({});
    });
  if (auto repetitions = options.optimizesLoops ? findRepetitions(program)
                                                : std::vector<Repetition>();
      !repetitions.empty())
    compete([&](Candidate &candidate) {
      for (const Repetition &repetition : repetitions)
        planRepetition(candidate.plan, repetition);
      candidate.fill({});
    });
  return Improver(*best).run();
}

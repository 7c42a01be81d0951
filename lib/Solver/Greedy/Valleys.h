//===- Valleys.h - Fill the valleys of a skyline ----------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_GREEDY_VALLEYS_H
#define SMEM_LIB_SOLVER_GREEDY_VALLEYS_H

#include "Greedy/Placers.h"
#include "Greedy/Segments.h"
#include "Greedy/SpanTree.h"

#include <memory>

namespace smem::solver {

/// How readily a pass wastes a shallow valley, rather than fill it above its
/// rim.
enum class Levelling : uint8_t { Never, Cautious, Bold };

/// What a pass prefers.
struct PassStyle {
  /// A section weighs about a quarter when it will end this share below the
  /// highest.
  double scale;
  Levelling levelling = Levelling::Never;
  /// The largest buffer gains this share of its weight, and others less. By
  /// default, size only breaks ties.
  double sizeBonus = 1e-9;
};

/// Places buffers from the bottom up, in near-linear time. Each valley of the
/// skyline takes the heaviest buffer that lies within it, and is wasted if
/// there is none. A buffer weighs what its sections weigh, and a section weighs
/// more the higher it will end. That changes with the waste, so the pass goes
/// up in bands, and weighs anew for each.
class Valleys {
public:
  struct Request {
    PassStyle style;
    /// The peak to aim for.
    int64_t goal;
    /// How many bands a style that levels has.
    unsigned numBands = 28;
    /// It fills each band this often, and goes on from the best. Each try takes
    /// more care of the sections in which the earlier ones wasted bytes.
    unsigned numTries = 1;
    /// If positive, a band is good enough when it adds less than this share of
    /// the goal to the highest reach, and the retries at most double the work.
    double tolerance = 0;
    /// If not empty, a factor for the weight of each section.
    std::vector<double> emphasis = {};
    /// If not null, lifts buffers over pins and explicit conflicts. It cannot
    /// forget a conflict's offset, so those allow only one try.
    TimelinePlacer *placer = nullptr;
  };

  /// The buffers will lie above the floor of each section.
  Valleys(const Instance &instance, std::vector<SpanTree::Entry> entries,
          Offsets floors);

  const std::vector<SpanTree::Entry> &getEntries() const {
    return waiting.getEntries();
  }
  /// About how many steps of a `Budget` all calls have taken.
  size_t getSteps() const { return steps + 3 * waiting.getNumVisits() / 2; }

  /// Begins a pass.
  void start(Request newRequest);
  /// Returns whether any entry still waits.
  bool fillNextBand(Random &random);
  /// The pass will not end below this.
  int64_t getLeastPeak() const { return highestReach; }
  /// For each entry. Negative while it waits.
  const Offsets &getOffsets() const { return offsets; }
  /// What each entry would weigh in the first band of the pass.
  std::vector<double> getFirstPriorities();

private:
  struct Extent {
    int64_t size;
    int64_t alignment;
  };
  struct Band {
    Segments skyline;
    std::vector<std::pair<unsigned, int64_t>> placed = {};
  };

  void reset();
  void setBulks();
  Offsets getReach(const Band &band) const;
  void findFirstEnds();
  void weigh(const Offsets &reach, double scale);
  double getWeight(Span span) const {
    return weightsBefore[span.end] - weightsBefore[span.begin];
  }
  std::vector<double> getPriorities() const;
  bool shouldStayLevel(const Segments &around, Segments::Segment valley,
                       int64_t size, double caution) const;
  void fillBand(Band &band, int64_t top, Random &random);
  double getExcess(const Band &band, const Offsets &reach, double unit) const;
  Band chooseBand(int64_t top, double scale, Random &random);
  void keep(Band band);

  SpanTree waiting;
  std::vector<Extent> extents;
  Offsets floors;

  // The current pass.
  Request request = {};
  /// The floor of the section that reaches highest, where the bands begin.
  int64_t base = 0;
  unsigned numFilled = 0;
  Segments skyline;
  Offsets offsets;
  /// For each entry, what its weight is multiplied by.
  std::vector<double> bulks;
  size_t numWaiting = 0;
  size_t numRetried = 0;
  /// How the load of the waiting entries changes at each section.
  Offsets loadSteps;
  /// For each section, the sum of the weights of the earlier ones.
  std::vector<double> weightsBefore;
  size_t steps = 0;

  // As they were at the bottom of the band.
  /// For each section, the first end of a waiting entry that begins no sooner.
  Order firstEnds;
  MaxTree reaches;
  int64_t highestReach = 0;
};

/// The movable buffers that have a lifetime.
std::vector<SpanTree::Entry> getHulls(const Instance &instance);

/// A placer that has the pins. Null if there are neither pins nor explicit
/// conflicts.
std::unique_ptr<TimelinePlacer> makeLifter(const Instance &instance);
/// The lowest offset from a height on that pins and explicit conflicts leave to
/// a buffer, which then has it.
int64_t lift(TimelinePlacer &placer, unsigned buffer, int64_t height);

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_GREEDY_VALLEYS_H

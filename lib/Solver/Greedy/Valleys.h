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
  bool prefersLarge = false;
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
    /// It fills each band this often, and goes on from the best.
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
  size_t getNumVisits() const { return waiting.getNumVisits(); }
  /// No pass ends below this.
  int64_t getLeastPeak() const;
  /// Returns the offset of each entry.
  Offsets fill(const Request &request, Random &random);
  /// What each entry would weigh in the first band.
  std::vector<double> getFirstPriorities(const Request &request);

private:
  struct Extent {
    int64_t size;
    int64_t alignment;
  };
  struct Band {
    Segments skyline;
    std::vector<std::pair<unsigned, int64_t>> placed = {};
  };

  void start();
  Offsets getReach(const Band &band) const;
  void findFirstEnds();
  void weigh(const Request &request, const Offsets &reach, double scale);
  double getWeight(Span span) const {
    return weightsBefore[span.end] - weightsBefore[span.begin];
  }
  std::vector<double> getPriorities(const PassStyle &style,
                                    uint64_t salt) const;
  bool shouldStayLevel(const Segments &skyline, Segments::Segment valley,
                       int64_t size, Levelling levelling, double caution) const;
  void fillBand(Band &band, int64_t top, const Request &request,
                Random &random);
  double getExcess(const Band &band, const Offsets &reach, double unit) const;
  Band chooseBand(const Band &below, int64_t top, double unit,
                  const Request &request, Random &random);
  void keep(const Band &band);

  SpanTree waiting;
  std::vector<Extent> extents;
  Offsets floors;

  /// Negative for an entry that waits.
  Offsets offsets;
  size_t numWaiting = 0;
  size_t numRetried = 0;
  /// How the load of the waiting entries changes at each section.
  Offsets loadSteps;
  /// As they were at the bottom of the band.
  std::vector<double> weightsBefore;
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

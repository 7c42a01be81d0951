//===- Parts.cpp - Check the parts of a buffer as buffers -----------------===//
//
// A plan may give some bytes of a buffer to another while the rest is in use.
// To check that, the buffer is replaced by parts, and each of its steps is
// repeated for the parts in which some thread's address falls.
//
//     %pair at [0, 1024)       steps before       steps after
//     %pair = alloc            Reallocate pair    Reallocate low, and high
//     store %pair[1, %t]       Use pair           Use high
//
//===----------------------------------------------------------------------===//

#include "Program.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// No buffer has more pairs of an access and a part.
static constexpr size_t kMaxPartAccesses = size_t(1) << 21;

/// A larger bound on an access is not enumerated.
static constexpr double kMaxBoundPoints = 1 << 17;

/// The buffers that are placed here, and that nothing reaches but their own
/// aliases.
static llvm::BitVector findDivisible(const Program &program) {
  llvm::BitVector isDivisible(program.buffers.size());
  for (auto [index, buffer] : llvm::enumerate(program.buffers))
    isDivisible[index] = buffer.isPlaced && !buffer.shift;
  auto exclude = [&](Alias alias) {
    for (Key buffer : program.getBuffers(alias))
      isDivisible.reset(buffer);
  };
  for (const Access &access : program.accesses)
    if ((access.reads || access.writes) &&
        program.aliases[access.alias].kind != AliasInfo::Own)
      exclude(access.alias);
  for (unsigned access : program.exposures)
    exclude(program.accesses[access].alias);
  llvm::for_each(llvm::make_second_range(program.results), exclude);
  return isDivisible;
}

namespace {

/// An access, and bounds that each include all bytes that it may reach.
struct BoundedAccess {
  const Access *access;
  SmallVector<SmallVector<ByteRange, 1>, 2> bounds;
  /// It is known to take some row or slot, and not just a fixed element.
  bool suggestsParts = false;
};

} // namespace

static BoundedAccess boundAccess(Model &model, const Program &program,
                                 Shapes &shapes, const Access &access,
                                 int64_t size) {
  BoundedAccess bounded{&access};
  auto add = [&](const Footprint &bound) {
    auto runs = program.aliasOf.lookup(bound.root) == access.alias &&
                        shapes.estimatePoints(bound, access.op->getBlock()) <=
                            kMaxBoundPoints
                    ? shapes.getPossibleRuns(bound, access.op->getBlock())
                    : nullptr;
    if (!runs)
      return false;
    bounded.bounds.push_back(joinRuns(*runs));
    int64_t span =
        runs->runs.empty() ? 0 : runs->end - runs->runs[0].bytes.begin;
    bounded.suggestsParts |=
        !bound.operands.empty() || (span >= kMinPartBytes && span != size);
    return false;
  };
  tryAccessBounds(model, access.op, access.operand, add);
  return bounded;
}

static llvm::BitVector getReachedParts(const BoundedAccess &bounded,
                                       ArrayRef<int64_t> cuts) {
  llvm::BitVector reached(cuts.size() - 1, true);
  for (ArrayRef<ByteRange> bound : bounded.bounds) {
    llvm::BitVector within(reached.size());
    for (ByteRange run : bound)
      if (run = run.intersect({0, cuts.back()}); !run.isEmpty())
        within.set(llvm::upper_bound(cuts, run.begin) - cuts.begin() - 1,
                   llvm::lower_bound(cuts, run.end) - cuts.begin());
    reached &= within;
  }
  return reached;
}

void verify::findDivisions(Model &model, const Program &program, Shapes &shapes,
                           TranslationOptions &options) {
  llvm::BitVector isDivisible = findDivisible(program);
  std::map<unsigned, SmallVector<BoundedAccess, 0>> accesses;
  for (const Access &access : program.accesses)
    for (Key buffer : program.getBuffers(access.operand ? access.alias : 0))
      if (isDivisible[buffer])
        accesses[buffer].push_back(
            boundAccess(model, program, shapes, access,
                        program.buffers[buffer].bytes.getSize()));

  // In the arena. What begins or ends in one buffer may do so in another.
  std::set<int64_t> cuts;
  for (const Buffer &buffer : program.buffers)
    cuts.insert({buffer.bytes.begin, buffer.bytes.end});
  for (const auto &[buffer, own] : accesses) {
    int64_t base = program.buffers[buffer].bytes.begin;
    for (const BoundedAccess &access : own)
      for (ArrayRef<ByteRange> bound : access.bounds)
        if (!bound.empty())
          cuts.insert({base + bound.front().begin, base + bound.back().end});
  }

  for (const auto &[buffer, own] : accesses) {
    ByteRange bytes = program.buffers[buffer].bytes;
    Division division;
    for (int64_t cut : llvm::make_range(cuts.lower_bound(bytes.begin),
                                        cuts.upper_bound(bytes.end)))
      division.cuts.push_back(cut - bytes.begin);
    if (division.cuts.size() <= 2 ||
        llvm::none_of(own, std::mem_fn(&BoundedAccess::suggestsParts)) ||
        division.cuts.size() * own.size() > kMaxPartAccesses)
      continue;
    for (const BoundedAccess &bounded : own)
      division.reached[{bounded.access->op, bounded.access->operand}] =
          getReachedParts(bounded, division.cuts);
    options.divisions[buffer] = std::move(division);
  }
}

namespace {

class BufferDivider {
public:
  BufferDivider(const TranslationOptions &options, Program &program)
      : options(options), program(program) {}

  void run() {
    for (const auto &[buffer, division] : options.divisions)
      addParts(buffer, division.cuts);
    for (Buffer &buffer : program.buffers)
      for (unsigned other : llvm::to_vector(buffer.staged))
        buffer.staged.append(parts.lookup(other));
    size_t numAccesses = program.accesses.size();
    std::vector<std::optional<SmallVector<unsigned>>> copies;
    for (unsigned access : llvm::seq(numAccesses))
      copies.push_back(divide(access));
    for (Program::Node &node : program.nodes) {
      for (Step &step : std::exchange(node.steps, {})) {
        if (!copies[step.access]) {
          node.steps.push_back(std::move(step));
          continue;
        }
        for (unsigned copy : *copies[step.access])
          node.steps.emplace_back(step).access = copy;
      }
    }
  }

private:
  void addParts(unsigned whole, ArrayRef<int64_t> cuts) {
    for (auto [begin, end] : llvm::zip(cuts, cuts.drop_front())) {
      const Buffer &own = program.buffers[whole];
      Buffer part{own.port, own.loc};
      part.own = program.aliases.size();
      part.staged = own.staged;
      part.whole = whole;
      part.within = {begin, end};
      parts[whole].push_back(program.buffers.size());
      program.aliases.push_back(
          {AliasInfo::Own, program.sets.insert(0, program.buffers.size())});
      program.buffers.push_back(std::move(part));
    }
  }

  /// The accesses that replace one, if its buffer has parts.
  std::optional<SmallVector<unsigned>> divide(unsigned index) {
    Access access = program.accesses[index];
    if (!access.alias || program.aliases[access.alias].kind != AliasInfo::Own)
      return std::nullopt;
    unsigned whole = program.getBuffers(access.alias).front();
    auto division = options.divisions.find(whole);
    if (division == options.divisions.end())
      return std::nullopt;
    auto reached = division->second.reached.find({access.op, access.operand});
    SmallVector<unsigned> copies;
    for (auto [position, number] : llvm::enumerate(parts.at(whole))) {
      const Buffer &part = program.buffers[number];
      if ((access.part && access.part != part.within.begin) ||
          (reached != division->second.reached.end() &&
           !reached->second[position]))
        continue;
      copies.push_back(program.accesses.size());
      program.accesses.emplace_back(access).alias = part.own;
    }
    return copies;
  }

  const TranslationOptions &options;
  Program &program;
  /// By buffer.
  DenseMap<unsigned, SmallVector<unsigned>> parts;
};

} // namespace

void verify::divideBuffers(const TranslationOptions &options,
                           Program &program) {
  if (!options.divisions.empty())
    BufferDivider(options, program).run();
}

//===- Functions.cpp - Assign a function without threads ------------------===//

#include "Functions.h"

#include "Rewrite/Rewrite.h"

#include "smem/Dialect/Silence.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

namespace {

/// A planned copy of the function.
struct Attempt {
  OwningOpRef<Operation *> function;
  SmallVector<OwningOpRef<Operation *>> globals;
  std::vector<Reshaping> reshapings;
  ArrayAttr buffers;
  Time time = 0;
  int64_t keptBytes = 0;
  int64_t peak = 0;
};

/// Tries several forms of a function at one capacity, each on a copy, and keeps
/// the one that the simulator finds fastest.
class Assigner {
public:
  /// `source` has the capacity to plan for, and `available` is what there is.
  Assigner(Model &model, const Program &source, const Options &options,
           int64_t available)
      : model(model), source(source), function(source.function),
        options(options), available(available) {}

  FailureOr<Attempt> run() {
    Assignments plain;
    for (Strategy strategy : {Strategy::None, Strategy::Pin, Strategy::Auto}) {
      Options how = options;
      how.strategy = strategy;
      if (strategy >= options.strategy && failed(attempt(how, {}, &plain)))
        return failure();
    }
    using Kind = Reshaping::Kind;
    for (auto [kind, isOn] :
         {std::pair(Kind::Split, options.splits),
          std::pair(Kind::Window, options.prefetchesWindows),
          std::pair(Kind::Unroll, options.optimizesLoops)})
      if (isOn && options.strategy == Strategy::Auto &&
          failed(tryReshapings(
              proposeReshapings(model, source, kind, plain, best.reshapings))))
        return failure();
    return std::move(best);
  }

private:
  /// Returns those of `reshapings` whose tiles the plan uses.
  FailureOr<std::vector<Reshaping>>
  attempt(const Options &how, ArrayRef<Reshaping> reshapings,
          Assignments *assignments = nullptr) {
    // Symbols and the data layout are looked up from the copy, which takes the
    // function's name for a while.
    Attempt own{OpBuilder(function).clone(*function), {}, reshapings};
    Operation *copy = own.function.get();
    StringAttr name = SymbolTable::getSymbolName(function);
    SymbolTable::setSymbolName(function, (name.strref() + " before").str());
    auto restore =
        llvm::scope_exit([&] { SymbolTable::setSymbolName(function, name); });
    std::vector<SmallVector<Value>> tiles = reshape(copy, reshapings);
    std::optional<Program> program =
        readProgram(model, copy, how.machine, source.capacity);
    if (!program)
      return failure();
    Placement placement = planWithOffsets(*program, how);
    DenseSet<Value> homes;
    for (auto [buffer, assignment] :
         llvm::zip(program->buffers, placement.assignments))
      for (const Residency &residency : assignment.residencies)
        homes.insert(buffer.ranges[residency.range].home);
    std::vector<Reshaping> used;
    for (auto [reshaping, made] : llvm::zip(reshapings, tiles))
      if (llvm::any_of(made, [&](Value tile) { return homes.contains(tile); }))
        used.push_back(reshaping);
    if (assignments)
      *assignments = placement.assignments;

    own.buffers =
        describeBuffers(*program, how, placement.assignments, available);
    own.globals = rewrite(model, *program, placement);
    own.time = simulate(model, copy, how.machine);
    own.keptBytes = placement.keptBytes;
    own.peak = placement.peak;
    copy->remove();
    // On a tie, the later plan has the more accurate reasons.
    if (!best.function || own.time < best.time ||
        (own.time == best.time && reshapings.empty()))
      best = std::move(own);
    return used;
  }

  /// An unused reshaping only costs time, so a second try leaves those out.
  LogicalResult tryReshapings(const std::vector<Reshaping> &reshapings) {
    size_t accepted = best.reshapings.size();
    if (reshapings.size() == accepted)
      return success();
    FailureOr<std::vector<Reshaping>> used = attempt(options, reshapings);
    if (failed(used) || used->empty() || used->size() == reshapings.size())
      return used;
    return attempt(options, *used);
  }

  Model &model;
  const Program &source;
  Operation *function;
  const Options &options;
  int64_t available;
  Attempt best;
};

} // namespace

/// The greatest round number below `capacity`. Each power of two has `steps` of
/// them up to the next.
static int64_t roundBelow(int64_t capacity, int64_t steps) {
  int64_t unit =
      std::max<int64_t>(llvm::bit_floor<uint64_t>(capacity - 1) / steps, 1);
  return (capacity - 1) / unit * unit;
}

/// A search with less room can be luckier, and its plan fits as well. So all
/// round capacities below the given one compete, until one is clearly too
/// small.
FailureOr<int64_t> spaces::assignFunction(Model &model, Operation *function,
                                          const Options &options,
                                          int64_t capacity, bool checksPins) {
  constexpr double kClearLoss = 1.1;
  constexpr size_t kMaxStepsIfShort = 16;
  constexpr size_t kMaxTries = 16, kStepsOfAllTries = 16384;
  std::optional<Program> program =
      readProgram(model, function, options.machine, capacity);
  if (!program || (checksPins && failed(checkPins(*program))))
    return failure();
  Time slow = simulate(model, function, options.machine);
  FailureOr<Attempt> first = Assigner(model, *program, options, capacity).run();
  if (failed(first))
    return failure();
  Attempt best = std::move(*first);
  int64_t steps = program->steps.size() <= kMaxStepsIfShort ? 16 : 4;
  // Room that is far from used changes nothing.
  int64_t less = std::min(capacity, 2 * best.peak);
  size_t tries =
      std::min(kMaxTries, kStepsOfAllTries / (program->steps.size() + 1));
  for (; tries != 0 && less > 1; --tries) {
    less = roundBelow(less, steps);
    SilencedDiagnostics silence(function->getContext());
    program = readProgram(model, function, options.machine, less);
    if (!program || failed(checkPins(*program)))
      break;
    FailureOr<Attempt> other =
        Assigner(model, *program, options, capacity).run();
    if (failed(other) || other->time > kClearLoss * best.time ||
        other->time >= slow)
      break;
    if (other->time < best.time)
      best = std::move(*other);
  }

  function->getRegion(0).takeBody(best.function.get()->getRegion(0));
  record(function, model.getSpace(), best.buffers, best.time, slow);
  for (OwningOpRef<Operation *> &global : best.globals)
    OpBuilder(function).insert(global.release());
  return best.keptBytes;
}

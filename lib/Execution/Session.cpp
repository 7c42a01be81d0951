//===- Session.cpp - One run of a compiled function -----------------------===//

#include "Session.h"

#include "llvm/ADT/ScopeExit.h"

using namespace smem;
using namespace smem::execution;
using llvm::createStringError;
using llvm::Error;
using mlir::ShapedType;

thread_local Session *execution::currentSession = nullptr;

void LiveSlab::replan() {
  if (!std::exchange(hasOverflowed, false))
    return;
  for (auto [buffer, spare] : llvm::zip(plan.table.problem.buffers, spares)) {
    buffer.size = std::max(buffer.size, static_cast<int64_t>(spare.getSize()));
    spare.reset();
  }
  // Sizes that have had memory cannot overflow the solver's sums.
  (void)plan.solve();
  table.clear();
}

bool LiveSlab::prepare() {
  if (table.empty())
    for (auto [buffer, offset] :
         llvm::zip(plan.table.problem.buffers, plan.solution.offsets))
      llvm::append_values(table, offset, buffer.size);
  return memory.provide(plan.solution.peak, plan.alignment);
}

static size_t countWords(const Parameter &parameter) {
  return parameter.isNumber ? 1 : 3 + 2 * parameter.shape.size();
}

Session::Session(std::shared_ptr<const void> module, const CompiledModel &model)
    : module(std::move(module)), model(model),
      arguments(model.arguments.size()), numbers(model.results.size()) {
  for (const host::Slab &slab : model.slabs)
    slabs.emplace_back(slab);
  // The results are the fields of one structure.
  size_t end = 0;
  for (const Parameter &result : model.results) {
    size_t unit = result.isNumber ? getByteSize(result.type) : sizeof(int64_t);
    resultOffsets.push_back(llvm::alignTo(end, unit));
    end = resultOffsets.back() + unit * countWords(result);
  }
  returned.resize(end / sizeof(int64_t) + 1);
  results.reserve(model.results.size());
  lastResults.reserve(model.results.size());
}

Error Session::bind(ArrayRef<Tensor> positional, ArrayRef<NamedTensor> named) {
  if (positional.size() > arguments.size())
    return createStringError("'%s' takes %zu arguments, but is given %zu",
                             model.name.c_str(), arguments.size(),
                             positional.size());
  for (auto [position, argument] : llvm::enumerate(arguments))
    argument.given =
        position < positional.size() ? &positional[position] : nullptr;
  for (const NamedTensor &given : named) {
    auto parameter = llvm::find_if(model.arguments, [&](const Parameter &p) {
      return p.name == given.name;
    });
    if (parameter == model.arguments.end())
      return createStringError("there is no argument '" + given.name + "'");
    if (std::exchange(arguments[parameter - model.arguments.begin()].given,
                      &given.tensor))
      return createStringError("argument '" + given.name + "' is given twice");
  }
  for (size_t position = 0; position < arguments.size(); ++position)
    if (Error error = accept(position))
      return error;
  if (Error error = separate())
    return error;
  return checkLaterReads();
}

static Tensor withStrides(const Tensor &given) {
  return {given.data, given.type, given.shape,
          given.strides.empty() ? getPackedStrides(given.shape)
                                : given.strides};
}

Error Session::accept(size_t position) {
  Argument &argument = arguments[position];
  const Parameter &parameter = model.arguments[position];
  if (!argument.given)
    return createStringError("argument '" + parameter.name + "' is missing");
  if (Error error = checkArgument(*argument.given, parameter))
    return error;
  argument.passed = withStrides(*argument.given);
  argument.isStaged = false;
  if (parameter.isWritten && mayOverlapItself(argument.passed))
    return createStringError("argument '" + parameter.name +
                             "' is written, but its elements overlap");
  return parameter.isNumber || hasLayoutOf(argument.passed, parameter)
             ? Error::success()
             : stage(position);
}

Error Session::stage(size_t position) {
  Argument &argument = arguments[position];
  const Parameter &parameter = model.arguments[position];
  Tensor copy{nullptr, parameter.type, argument.passed.shape,
              getPackedStrides(argument.passed.shape)};
  for (auto [stride, wanted] : llvm::zip(copy.strides, parameter.strides))
    stride = ShapedType::isStatic(wanted) ? wanted : stride;
  if (mayOverlapItself(copy) ||
      llvm::any_of(copy.strides, [](int64_t stride) { return stride < 0; }))
    return createStringError("argument '" + parameter.name +
                             "' needs the strides of its type");
  if (!argument.staging.provide(getAddresses(copy).end, 1))
    return createStringError("there is no memory for a copy of argument '" +
                             parameter.name + "'");
  copy.data = argument.staging.getData();
  copyElements(argument.passed, copy);
  argument.passed = std::move(copy);
  argument.isStaged = true;
  return Error::success();
}

/// Whether one argument must see what the run writes to the other.
bool Session::needsWrites(size_t read, size_t written) const {
  return llvm::any_of(model.laterReads,
                      [&](const LaterRead &pair) {
                        return pair.read == read && pair.written == written;
                      }) &&
         shareBytes(withStrides(*arguments[read].given),
                    withStrides(*arguments[written].given));
}

Error Session::checkLaterReads() const {
  for (const LaterRead &pair : model.laterReads) {
    const Argument &read = arguments[pair.read];
    const Argument &written = arguments[pair.written];
    if ((pair.areInOneOp || read.isStaged || written.isStaged) &&
        shareBytes(withStrides(*read.given), withStrides(*written.given)))
      return createStringError(llvm::Twine(addPlace(
          pair.location,
          "argument '" + model.arguments[pair.read].name +
              "' is read here after '" + model.arguments[pair.written].name +
              "' is written, and the two overlap; pass a copy")));
  }
  return Error::success();
}

/// An input that overlaps what the run writes is read from a copy, unless that
/// would change what it reads.
Error Session::separate() {
  auto moveAway = [&](Addresses written,
                      std::optional<size_t> writer) -> Error {
    for (auto [position, argument] : llvm::enumerate(arguments)) {
      const Parameter &parameter = model.arguments[position];
      if (position == writer || parameter.isNumber ||
          !getAddresses(parameter.isWritten ? withStrides(*argument.given)
                                            : argument.passed)
               .overlaps(written))
        continue;
      if (parameter.isWritten)
        return createStringError(
            "argument '" + parameter.name + "' is written, but overlaps " +
            (writer ? "'" + model.arguments[*writer].name + "', which is too"
                    : "the managed outputs"));
      if (writer && needsWrites(position, *writer))
        continue;
      if (Error error = stage(position))
        return error;
    }
    return Error::success();
  };
  for (auto [position, argument] : llvm::enumerate(arguments))
    if (model.arguments[position].isWritten)
      if (Error error =
              moveAway(getAddresses(withStrides(*argument.given)), position))
        return error;
  if (slabs.size() < 2)
    return Error::success();
  auto outputs = reinterpret_cast<uintptr_t>(slabs[1].memory.getData());
  return moveAway({outputs, outputs + slabs[1].memory.getSize()}, std::nullopt);
}

static int64_t toWord(const void *pointer) {
  return reinterpret_cast<int64_t>(pointer);
}

/// A number is read from the start of its word.
void Session::pack() {
  words.clear();
  for (auto [argument, parameter] : llvm::zip(arguments, model.arguments)) {
    const Tensor &tensor = argument.passed;
    int64_t bytes = getByteSize(tensor.type);
    if (parameter.isNumber) {
      std::memcpy(&words.emplace_back(), tensor.data, bytes);
      continue;
    }
    int64_t offset =
        ShapedType::isStatic(parameter.offset) ? parameter.offset : 0;
    llvm::append_values(words, toWord(tensor.data),
                        toWord(tensor.data) - offset * bytes, offset);
    llvm::append_range(words, tensor.shape);
    Tensor::Extents strides = parameter.strides.empty()
                                  ? getPackedStrides(tensor.shape)
                                  : parameter.strides;
    for (auto [wanted, stride] : llvm::zip(strides, tensor.strides))
      words.push_back(ShapedType::isStatic(wanted) ? wanted : stride);
  }
  for (const LiveSlab &slab : slabs) {
    int64_t bytes = toWord(slab.memory.getData());
    llvm::append_values(words, bytes, bytes, 0, slab.plan.solution.peak, 1);
    if (int64_t table = toWord(slab.table.data()); slab.plan.isDynamic)
      llvm::append_values(words, table, table, 0,
                          static_cast<int64_t>(slab.spares.size()), 2, 2, 1);
  }
  words.push_back(0);
  std::memcpy(&words.back(), &isProfiled, sizeof(bool));
  pointers.clear();
  llvm::append_range(pointers, llvm::make_pointer_range(words));
  pointers.push_back(returned.data());
}

void Session::stop(StringRef why, const report::Location &place) {
  failure = addPlace(place, why);
  std::longjmp(escape, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

bool Session::call() {
  if (setjmp(escape) != 0) // NOLINT(modernize-avoid-setjmp-longjmp)
    return false;
  model.entry(pointers.data());
  return true;
}

/// Each view keeps the pointer that its buffer was made with.
void Session::findOwner(void *allocated, Tensor &result) {
  auto isIn = [&](const HostMemory &memory) {
    if (memory.getData() && memory.getData() == allocated)
      result.owner = memory.getOwner();
    return result.owner != nullptr;
  };
  if (slabs.size() == 2 &&
      (isIn(slabs[1].memory) || llvm::any_of(slabs[1].spares, isIn)))
    return;
  for (const Tensor &earlier : results) {
    if (&earlier != &result && earlier.owner.get() == allocated && allocated) {
      result.owner = earlier.owner;
      return;
    }
  }
  if (heap.erase(allocated)) {
    result.owner = std::shared_ptr<void>(allocated, std::free);
    return;
  }
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    if (argument.passed.data != allocated || model.arguments[position].isNumber)
      continue;
    if (argument.isStaged && isIn(argument.staging))
      return;
    result.argument = position;
    result.owner = argument.given->owner;
    result.isWritable = argument.given->isWritable;
    return;
  }
  result.owner = module;
  result.isWritable = false;
}

void Session::collect() {
  for (auto [parameter, offset, number] :
       llvm::zip(model.results, resultOffsets, numbers)) {
    Tensor &result = results.emplace_back(Tensor{nullptr, parameter.type});
    int64_t bytes = getByteSize(parameter.type);
    if (parameter.isNumber) {
      result.data = number.getData();
      result.owner = number.getOwner();
      std::memcpy(result.data,
                  reinterpret_cast<const char *>(returned.data()) + offset,
                  bytes);
      if (parameter.type == ElementType::I1)
        *number.getData() &= 1;
      continue;
    }
    ArrayRef<int64_t> fields = ArrayRef(returned).slice(
        offset / sizeof(int64_t), countWords(parameter));
    size_t rank = parameter.shape.size();
    result.data = llvm::bit_cast<char *>(fields[1]) + fields[2] * bytes;
    llvm::append_range(result.shape, fields.slice(3, rank));
    llvm::append_range(result.strides, fields.take_back(rank));
    findOwner(llvm::bit_cast<void *>(fields[0]), result);
  }
  for (auto [argument, parameter] : llvm::zip(arguments, model.arguments))
    if (argument.isStaged && parameter.isWritten)
      copyElements(argument.passed, withStrides(*argument.given));
}

void Session::reclaim(bool isLeak) {
  for (auto [block, bytes] : heap) {
    leakedBlocks += isLeak;
    leakedBytes += isLeak ? bytes : 0;
    std::free(block);
  }
  heap.clear();
}

Error Session::run(ArrayRef<Tensor> positional, ArrayRef<NamedTensor> named) {
  if (holdsOutputs)
    return createStringError(
        "the managed outputs of the last run are not yet released");
  // The last results may be the arguments, so they last through the run.
  std::swap(results, lastResults);
  auto forget = llvm::scope_exit([&] { lastResults.clear(); });
  bool hasMemory =
      llvm::all_of(slabs, [](LiveSlab &slab) { return slab.prepare(); });
  for (auto [parameter, number] : llvm::zip(model.results, numbers))
    hasMemory &= !parameter.isNumber || number.provide(sizeof(int64_t), 1);
  if (!hasMemory)
    return createStringError("there is no memory for the slab");
  if (Error error = bind(positional, named))
    return error;
  pack();

  currentSession = this;
  Clock::time_point start = isProfiled ? Clock::now() : Clock::time_point();
  bool hasEnded = call();
  codeTime += isProfiled ? Clock::now() - start : Clock::duration();
  if (hasEnded)
    collect();
  reclaim(/*isLeak=*/hasEnded);
  for (LiveSlab &slab : slabs) {
    // The sizes of a run that fails are not planned for.
    if (!hasEnded)
      llvm::for_each(slab.spares, std::mem_fn(&HostMemory::reset));
    slab.replan();
    // The next run then allocates nothing. If this fails, that one says so.
    if (slab.table.empty())
      slab.prepare();
  }
  holdsOutputs = hasEnded && slabs.size() == 2;
  return hasEnded ? Error::success() : createStringError(llvm::Twine(failure));
}

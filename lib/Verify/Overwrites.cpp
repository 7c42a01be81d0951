//===- Overwrites.cpp - Where old contents surely end ---------------------===//

#include "CandidateWrites.h"
#include "Checks.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Targets.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

namespace {

/// The bytes that are yet to be written.
class Gaps {
public:
  /// Runs must come sorted by their beginnings.
  void add(ByteRange bytes) {
    if (!gaps.empty() && gaps.rbegin()->first >= bytes.begin) {
      auto [end, begin] = *gaps.rbegin();
      gaps.erase(end);
      bytes = {begin, std::max(end, bytes.end)};
    }
    gaps[bytes.end] = bytes.begin;
  }

  void fill(ByteRange bytes) {
    auto it = gaps.upper_bound(bytes.begin);
    while (it != gaps.end() && it->second < bytes.end) {
      if (it->second < bytes.begin)
        gaps.emplace_hint(it, bytes.begin, it->second);
      if (it->first > bytes.end) {
        it->second = bytes.end;
        return;
      }
      it = gaps.erase(it);
    }
  }

  void fill(const Gaps &others) {
    for (auto [end, begin] : others.gaps)
      fill(ByteRange{begin, end});
  }

  bool isEmpty() const { return gaps.empty(); }

private:
  /// From ends to beginnings.
  std::map<int64_t, int64_t> gaps;
};

/// What the searches in a function and in its callees share.
struct SearchState {
  /// An overwrite must be complete with warps of each of these.
  SmallVector<int64_t, 2> warpSizes;
  /// By callee and the depth of the call, the parameters that it fills.
  std::map<std::pair<const Function *, unsigned>, DenseSet<unsigned>> filled;
};

class OverwriteSearch : CandidateWrites {
public:
  OverwriteSearch(Context &context, const Program &program, Shapes &shapes,
                  TranslationOptions &options, SearchState &state,
                  unsigned depth = 0)
      : CandidateWrites(context, program.function.op, shapes,
                        program.buffers.size()),
        context(context), program(program), options(options), state(state),
        depth(depth), readers(program.buffers.size()) {}

  void run(const DenseSet<unsigned> &wanted) {
    for (const Access &access : program.accesses) {
      if (!access.reads)
        continue;
      for (Key buffer : program.getBuffers(access.alias)) {
        reads[buffer].push_back(spans.lookup(access.op).begin);
        readers[buffer].push_back(&access);
      }
    }
    for (std::vector<int64_t> &positions : reads)
      llvm::sort(positions);
    SmallVector<const Access *> writes;
    llvm::SetVector<Operation *> calls;
    DenseSet<Operation *> ops;
    for (const Access &access : program.accesses) {
      if (!access.writes ||
          llvm::none_of(program.getBuffers(access.alias),
                        [&](Key buffer) { return wanted.contains(buffer); }))
        continue;
      if (!access.reads && access.operand)
        writes.push_back(&access);
      else if (access.origin && options.divisions.empty())
        calls.insert(access.op);
      else
        continue;
      ops.insert(access.op);
    }
    // A thread that is still waiting may write after a read that follows in the
    // text.
    DenseSet<Operation *> delayed =
        findOpsWithWaitingThreads(context, program.function, ops);
    for (const Access *access : writes)
      if (!delayed.contains(access->op))
        addWrite(*access);
    for (Operation *call : calls)
      if (!delayed.contains(call) && !divergence.isDivergent(call->getBlock()))
        addCall(call);
    for (auto &[place, offered] : candidates)
      search(place.first, place.second.first, offered);
  }

private:
  bool isWhole(Value value) const {
    Alias alias = program.aliasOf.lookup(value);
    return alias && program.aliases[alias].isWhole && program.isExact(alias);
  }

  std::optional<Footprint> getFootprint(const Access &access) {
    if (!access.overwritesOperand || !isWhole(access.operand))
      return model.getFootprint(access.op, access.operand);
    Footprint all{access.operand,
                  getAffineConstantExpr(0, access.op->getContext())};
    all.runBytes = kMaxBytes;
    return all;
  }

  /// Nothing unless all threads count addresses from the same instance.
  std::optional<Target> getTarget(Alias alias, Value root) const {
    if (!isWhole(root) && (!getAliasValue(program, root) ||
                           !divergence.isUniformIn(program.function, root)))
      return std::nullopt;
    // Such an overwrite only concerns later reads through the phi itself.
    if (!program.isExact(alias) && program.aliasOf.lookup(root) != alias)
      return std::nullopt;
    // Each use of a global has a value of its own.
    bool isGlobal =
        root.getDefiningOp() && model.getReferencedGlobal(root.getDefiningOp());
    return Target(alias, isGlobal ? nullptr : root);
  }

  void addWrite(const Access &access) {
    if (std::optional<Footprint> footprint = getFootprint(access)) {
      if (auto target = getTarget(access.alias, footprint->root))
        offer(access.op, *footprint, *target);
    } else if (auto write = getTeamWrite(model, access.op, access.operand)) {
      Value root = write->footprint.root;
      ShapeId shape =
          shapes.get(write->footprint, access.op->getBlock(), write->team);
      if (auto target = getTarget(access.alias, root); target && shape)
        offer({access.op, root, shape}, *target);
    }
  }

  /// Whether each path comes to an overwrite of `parameter` before it reads the
  /// buffer or returns.
  bool isFilledFirst(Value parameter, unsigned buffer) const {
    const Function &function = program.function;
    llvm::SetVector<unsigned> reached;
    reached.insert(0);
    for (size_t next = 0; next < reached.size(); ++next) {
      const Function::Node &node = function.nodes[reached[next]];
      bool isFilled = false;
      for (Operation *op : node.ops) {
        isFilled = llvm::is_contained(options.overwrites.lookup(op), parameter);
        if (isFilled)
          break;
        int64_t position = spans.lookup(op).begin;
        if (model.isReturn(op) || isRead(buffer, position, position + 1))
          return false;
      }
      if (!isFilled)
        for (unsigned edge : node.edges)
          reached.insert(function.edges[edge].target);
    }
    return true;
  }

  bool isRecursive(const Function &function) const {
    return llvm::is_contained(function.callees, &function) ||
           llvm::any_of(context.module.components, [&](const auto &component) {
             return component.size() > 1 &&
                    llvm::is_contained(component, &function);
           });
  }

  const DenseSet<unsigned> &getFilledParameters(const Function &callee) {
    constexpr unsigned kMaxCalls = 8;
    auto [entry, isNew] = state.filled.try_emplace({&callee, depth});
    if (!isNew || depth == kMaxCalls || isRecursive(callee))
      return entry->second;
    Shapes theirShapes(model, callee);
    TranslationOptions found;
    Program theirs(callee);
    translate(context, theirShapes, found, theirs);
    DenseSet<unsigned> parameters;
    for (auto [index, buffer] : llvm::enumerate(theirs.buffers))
      if (buffer.port.kind == Port::Parameter)
        parameters.insert(index);
    OverwriteSearch inner(context, theirs, theirShapes, found, state,
                          depth + 1);
    inner.run(parameters);
    for (unsigned buffer : parameters) {
      unsigned number = theirs.buffers[buffer].port.index;
      Value parameter = model.getParameters(callee.op)[number];
      if (divergence.isUniform(parameter) &&
          inner.isFilledFirst(parameter, buffer))
        entry->second.insert(number);
    }
    return entry->second;
  }

  /// Whether `call` reads the buffers of `alias` through no other port than
  /// parameter `number`. Each entry of a summary has become one access.
  bool readsOnlyThrough(Operation *call, unsigned number, Alias alias) {
    const Summary &summary = context.summaries[context.module.getCallee(call)];
    int64_t own = llvm::count_if(
        llvm::make_first_range(summary.entries), [&](const auto &entry) {
          return entry.reads && entry.port.kind == Port::Parameter &&
                 entry.port.index == number;
        });
    return llvm::all_of(program.getBuffers(alias), [&](Key buffer) {
      auto [first, last] = std::equal_range(
          reads[buffer].begin(), reads[buffer].end(), spans.lookup(call).begin);
      return last - first == own;
    });
  }

  void addCall(Operation *call) {
    const Function &callee = *context.module.getCallee(call);
    for (auto [number, argument] :
         llvm::enumerate(model.getCall(call)->arguments)) {
      std::optional<Footprint> elements =
          model.getViewFootprint(argument, call);
      Value value = elements ? getAliasValue(program, elements->root) : nullptr;
      Alias alias = program.aliasOf.lookup(value);
      std::optional<Target> target =
          alias ? getTarget(alias, elements->root) : std::nullopt;
      if (!target || !readsOnlyThrough(call, number, alias) ||
          !getFilledParameters(callee).contains(number))
        continue;
      fillingCalls.insert({call, elements->root});
      offer(call, *elements, *target);
    }
  }

  bool isAnyRead(ArrayRef<Key> buffers, int64_t begin, int64_t end) const {
    return llvm::any_of(buffers,
                        [&](Key buffer) { return isRead(buffer, begin, end); });
  }

  /// Those of the first bound on `read` that can be enumerated.
  std::shared_ptr<const Runs> getReadRuns(const Access &read, Alias own,
                                          int64_t warpSize) {
    std::shared_ptr<const Runs> runs;
    auto isEnumerable = [&](const Footprint &bound) {
      runs = program.aliasOf.lookup(bound.root) == own
                 ? shapes.getPossibleRuns(bound, read.op->getBlock(), warpSize)
                 : nullptr;
      return runs != nullptr;
    };
    if (read.operand)
      tryAccessBounds(model, read.op, read.operand, isEnumerable);
    return runs;
  }

  /// The bytes that reads may see, if this function has all reads of the
  /// buffer.
  std::optional<Gaps> findReadGaps(unsigned index, int64_t warpSize) {
    const Buffer &buffer = program.getWhole(index);
    if (!staysInFunction(model, program, index))
      return std::nullopt;
    // What remains of these is never read.
    Gaps unread;
    ByteRange all = program.buffers[index].whole
                        ? program.buffers[index].within
                        : ByteRange{0, buffer.bytes.getSize()};
    unread.add(all);
    for (const Access *read : readers[index]) {
      std::shared_ptr<const Runs> runs =
          getReadRuns(*read, buffer.own, warpSize);
      if (!runs)
        return std::nullopt;
      for (const Run &run : runs->runs)
        unread.fill(run.bytes);
      if (unread.isEmpty())
        return std::nullopt;
    }
    Gaps gaps;
    gaps.add(all);
    gaps.fill(unread);
    return gaps;
  }

  /// The bytes that are read, or the elements of an allocated value, or else
  /// all bytes. A view that holds as many bytes as its buffer must start where
  /// that does.
  Gaps getGaps(const Write &write, ArrayRef<Key> buffers, int64_t warpSize) {
    if (depth == 0 && buffers.size() == 1 &&
        program.aliasOf.lookup(write.root) ==
            program.getWhole(buffers[0]).own) {
      auto [entry, isNew] = readGaps.try_emplace({buffers[0], warpSize});
      if (isNew)
        entry->second = findReadGaps(buffers[0], warpSize);
      if (entry->second && !entry->second->isEmpty())
        return *entry->second;
    }
    Gaps gaps;
    if (const Buffer &part = program.buffers[buffers[0]]; part.whole) {
      gaps.add(part.within);
      return gaps;
    }
    Block *block = write.op->getBlock();
    std::optional<Footprint> elements =
        isWhole(write.root) ? model.getViewFootprint(write.root, write.op)
                            : std::nullopt;
    if (ShapeId shape = elements ? shapes.get(*elements, block) : 0) {
      std::shared_ptr<const Runs> all =
          shapes.getRuns(shape, shapes.terms.getDepth(block));
      if (all->isComplete) {
        for (const Run &run : all->runs)
          gaps.add(run.bytes);
        return gaps;
      }
    }
    // The buffers of a callee have not been placed.
    for (Key buffer : buffers)
      gaps.add(
          {0, depth ? kMaxBytes : program.buffers[buffer].bytes.getSize()});
    return gaps;
  }

  /// Goes backwards, since the latest start of an overwrite frees the most.
  void search(Block *block, Alias alias, SmallVector<Write> &writes) {
    llvm::sort(writes, [&](const Write &a, const Write &b) {
      return spans.lookup(a.op).begin > spans.lookup(b.op).begin;
    });
    SmallVector<Key> buffers = program.getBuffers(alias);
    if (buffers.empty())
      return;
    // One for each warp size.
    SmallVector<Gaps, 2> gaps;
    auto isFilled = [&] {
      return llvm::all_of(gaps, std::mem_fn(&Gaps::isEmpty));
    };
    int64_t later = 0;
    for (const Write &write : writes) {
      ByteRange span = spans.lookup(write.op);
      if (isAnyRead(buffers, span.begin, later))
        gaps.clear();
      if (isAnyRead(buffers, span.begin, span.end) &&
          !fillingCalls.contains({write.op, write.root}))
        continue;
      later = span.begin;
      if (gaps.empty())
        for (int64_t warpSize : state.warpSizes)
          gaps.push_back(getGaps(write, buffers, warpSize));
      if (isFilled())
        continue;
      for (auto [left, warpSize] : llvm::zip(gaps, state.warpSizes)) {
        std::shared_ptr<const Runs> written =
            shapes.getRuns(write.shape, shapes.terms.getDepth(block), warpSize);
        for (const Run &run : written->runs)
          left.fill(run.bytes);
      }
      if (!isFilled())
        continue;
      if (const Buffer &part = program.buffers[buffers[0]]; part.whole)
        options.partOverwrites[write.op].emplace_back(write.root,
                                                      part.within.begin);
      else
        options.overwrites[write.op].push_back(write.root);
    }
  }

  Context &context;
  const Program &program;
  TranslationOptions &options;
  SearchState &state;
  /// How many calls lead to the function.
  unsigned depth;
  /// By buffer.
  std::vector<SmallVector<const Access *>> readers;
  /// By buffer and warp size.
  std::map<std::pair<unsigned, int64_t>, std::optional<Gaps>> readGaps;
  /// The calls that read a root's buffers only after they have written to them.
  DenseSet<std::pair<Operation *, Value>> fillingCalls;
};

} // namespace

bool verify::staysInFunction(const Model &model, const Program &program,
                             unsigned index) {
  const Buffer &buffer = program.getWhole(index);
  return buffer.site &&
         (buffer.port.kind == Port::Frame ||
          model.isKernel(program.function.op)) &&
         llvm::none_of(
             llvm::make_second_range(program.results), [&](Alias result) {
               return llvm::is_contained(program.getBuffers(result), index);
             });
}

void verify::findOverwrites(Context &context, const Program &program,
                            Shapes &shapes, const DenseSet<unsigned> &wanted,
                            TranslationOptions &options) {
  Operation *function = program.function.op;
  auto target = function->getAttrOfType<StringAttr>(kTargetAttr);
  SearchState state{getWarpSizes(
      function, target ? lookupTarget(target.getValue()) : nullptr)};
  OverwriteSearch(context, program, shapes, options, state).run(wanted);
}

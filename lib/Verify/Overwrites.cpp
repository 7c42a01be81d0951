//===- Overwrites.cpp - Where old contents surely end ---------------------===//

#include "CandidateWrites.h"
#include "Checks.h"

#include "smem/Dialect/Attributes.h"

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

  bool isEmpty() const { return gaps.empty(); }

private:
  /// From ends to beginnings.
  std::map<int64_t, int64_t> gaps;
};

class OverwriteSearch : CandidateWrites {
public:
  OverwriteSearch(const Context &context, const Program &program,
                  Shapes &shapes, TranslationOptions &options)
      : CandidateWrites(context, program.function.op, shapes,
                        program.buffers.size()),
        context(context), program(program), options(options) {}

  void run(const DenseSet<unsigned> &wanted) {
    for (const Access &access : program.accesses)
      if (access.reads)
        for (Key buffer : program.getBuffers(access.alias))
          reads[buffer].push_back(spans.lookup(access.op).begin);
    for (std::vector<int64_t> &positions : reads)
      llvm::sort(positions);
    SmallVector<const Access *> writes;
    DenseSet<Operation *> ops;
    for (const Access &access : program.accesses) {
      if (access.writes && !access.reads && access.operand &&
          llvm::any_of(program.getBuffers(access.alias),
                       [&](Key buffer) { return wanted.contains(buffer); })) {
        writes.push_back(&access);
        ops.insert(access.op);
      }
    }
    // A thread that is still waiting may write after a read that follows in the
    // text.
    DenseSet<Operation *> delayed =
        findOpsWithWaitingThreads(context, program.function, ops);
    for (const Access *access : writes)
      if (!delayed.contains(access->op))
        addWrite(*access);
    for (auto &[place, offered] : candidates)
      search(place.first, offered);
  }

private:
  bool isWhole(Value value) const {
    Alias alias = program.aliasOf.lookup(value);
    return alias && program.aliases[alias].isWhole;
  }

  std::optional<Footprint> getFootprint(const Access &access) {
    if (!access.overwritesOperand || !isWhole(access.operand))
      return model.getFootprint(access.op, access.operand);
    Footprint all{access.operand,
                  getAffineConstantExpr(0, access.op->getContext())};
    all.runBytes = kMaxBytes;
    return all;
  }

  void addWrite(const Access &access) {
    std::optional<Footprint> footprint = getFootprint(access);
    if (!footprint || !program.isExact(access.alias))
      return;
    Value root = footprint->root;
    if (!isWhole(root) &&
        (!getAliasValue(program, root) || !divergence.isUniform(root)))
      return;
    // Each use of a global has a value of its own.
    bool isGlobal =
        root.getDefiningOp() && model.getReferencedGlobal(root.getDefiningOp());
    offer(access.op, *footprint, {access.alias, isGlobal ? nullptr : root});
  }

  bool isAnyRead(ArrayRef<Key> buffers, int64_t begin, int64_t end) const {
    return llvm::any_of(buffers,
                        [&](Key buffer) { return isRead(buffer, begin, end); });
  }

  /// The elements of an allocated value, or else all bytes. A view that holds
  /// as many bytes as its buffer must start where that does.
  Gaps getGaps(const Write &write, ArrayRef<Key> buffers) {
    Gaps gaps;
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
    for (Key buffer : buffers)
      gaps.add({0, program.buffers[buffer].bytes.getSize()});
    return gaps;
  }

  /// Goes backwards, since the latest start of an overwrite frees the most.
  void search(Block *block, SmallVector<Write> &writes) {
    llvm::sort(writes, [&](const Write &a, const Write &b) {
      return spans.lookup(a.op).begin > spans.lookup(b.op).begin;
    });
    SmallVector<Key> buffers = program.getBuffers(
        program.aliasOf.lookup(getAliasValue(program, writes.front().root)));
    std::optional<Gaps> gaps;
    int64_t later = 0;
    for (const Write &write : writes) {
      ByteRange span = spans.lookup(write.op);
      if (gaps && isAnyRead(buffers, span.begin, later))
        gaps.reset();
      if (isAnyRead(buffers, span.begin, span.end))
        continue;
      later = span.begin;
      if (!gaps)
        gaps = getGaps(write, buffers);
      if (gaps->isEmpty())
        continue;
      std::shared_ptr<const Runs> written =
          shapes.getRuns(write.shape, shapes.terms.getDepth(block));
      for (const Run &run : written->runs)
        gaps->fill(run.bytes);
      if (gaps->isEmpty())
        options.overwrites[write.op].push_back(write.root);
    }
  }

  const Context &context;
  const Program &program;
  TranslationOptions &options;
};

} // namespace

void verify::findOverwrites(const Context &context, const Program &program,
                            Shapes &shapes, const DenseSet<unsigned> &wanted,
                            TranslationOptions &options) {
  OverwriteSearch(context, program, shapes, options).run(wanted);
}

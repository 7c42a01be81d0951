//===- Alignments.cpp - What users need of a buffer -----------------------===//

#include "Steps.h"

#include "smem/Dialect/Attributes.h"

#include "mlir/IR/AffineExprVisitor.h"

using namespace mlir;
using namespace smem;

/// A distance in bytes from its root at which the view may start, and that is
/// no multiple of `alignment`. An index whose stride is below the view's size
/// is the author's to keep aligned; any other selects a slot.
static std::optional<int64_t> findMisalignment(const Footprint &view,
                                               int64_t alignment) {
  SimpleAffineExprFlattener flattener(view.operands.size(), 0);
  if (failed(flattener.walkPostOrder(view.start)))
    return std::nullopt;
  ArrayRef<int64_t> factors = flattener.operandExprStack.back();
  int64_t size = view.runBytes;
  for (const Footprint::Dimension &dimension : view.dimensions)
    size += (dimension.extent - 1) * dimension.stride;
  for (int64_t stride : factors.drop_back())
    if (stride % alignment != 0)
      return stride >= size ? std::optional(stride) : std::nullopt;
  return factors.back() % alignment != 0 ? std::optional(factors.back())
                                         : std::nullopt;
}

namespace {

class AlignmentRaiser {
public:
  AlignmentRaiser(Model &model, BufferUses &uses) : model(model), uses(uses) {}

  void raise(unsigned alias, int64_t bytes) {
    if (std::exchange(raised[alias], std::max(raised[alias], bytes)) >= bytes)
      return;
    for (unsigned index : uses.getBuffers(alias)) {
      int64_t &alignment = uses.buffers[index].alignment;
      alignment = std::max(alignment, bytes);
    }
  }

  LogicalResult require(Operation *user, const Alignment &need) {
    ArrayRef<unsigned> aliases = uses.aliases.lookup(need.value);
    if (aliases.empty() || need.bytes <= 1)
      return success();
    if (failed(verifyAlignment(need.bytes, [&] { return user->emitError(); })))
      return failure();
    for (unsigned alias : aliases)
      raise(alias, need.bytes);
    return need.atViewStart ? checkViews(user, need) : success();
  }

private:
  /// Checks the value, and each view that may have been passed to it.
  LogicalResult checkViews(Operation *user, const Alignment &need) {
    for (SmallVector<Value> stack = {need.value}; !stack.empty();) {
      Value view = stack.pop_back_val();
      if (!checked.insert({view, need.bytes}).second)
        continue;
      std::optional<Footprint> place = model.getViewFootprint(view, user);
      if (auto distance =
              place ? findMisalignment(*place, need.bytes) : std::nullopt) {
        InFlightDiagnostic error = emitError(view.getLoc());
        error << "this view may start " << *distance
              << " bytes into its buffer, but must be aligned to "
              << need.bytes;
        error.attachNote(user->getLoc()) << "this op needs the alignment";
        return error;
      }
      Value root = place ? place->root : view;
      std::optional<unsigned> alias = uses.aliases.getOwnAlias(root);
      if (alias && *alias < uses.buffers.size()) {
        int64_t &alignment = uses.buffers[*alias].viewAlignment;
        alignment = std::max(alignment, need.bytes);
      }
      llvm::append_range(stack, uses.aliases.getSources(root));
    }
    return success();
  }

  Model &model;
  BufferUses &uses;
  DenseMap<unsigned, int64_t> raised;
  DenseSet<std::pair<Value, int64_t>> checked;
};

} // namespace

LogicalResult smem::raiseAlignments(const ModuleAnalysis &module,
                                    const Function &function,
                                    BufferUses &uses) {
  AlignmentRaiser raiser(module.getModel(), uses);
  for (const Node &node : function.graph)
    if (node.facts)
      for (const Alignment &need : node.facts->alignments)
        if (failed(raiser.require(node.op, need)))
          return failure();

  for (const Access &access : uses.accesses) {
    if (!access.calleeBuffer)
      continue;
    const Node &node = function.graph[access.node];
    const Call &call = *node.facts->call;
    const Buffer &theirs =
        module.get(call.callee).uses.buffers[*access.calleeBuffer];
    raiser.raise(access.alias, theirs.alignment);
    if (!theirs.site &&
        failed(raiser.require(node.op, {call.arguments[theirs.parameter],
                                        theirs.viewAlignment, true})))
      return failure();
  }
  return success();
}

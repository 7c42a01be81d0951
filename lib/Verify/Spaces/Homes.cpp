//===- Homes.cpp - What each residency stands for -------------------------===//
//
// The home is given by `smem.home`, or else by a copy to or from the residency.
// One with neither has only its index among the assignment's buffers. These are
// listed in the order of the text, the arguments first.
//
//===----------------------------------------------------------------------===//

#include "Places.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/Copies.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

/// Whether a value that is no view of it may refer to the buffer. It then
/// shares its index with other buffers, and has no residencies.
static bool isPassedOn(const Model &model, Value root) {
  SmallVector<Value> values = {root};
  while (!values.empty()) {
    for (Operation *user : values.pop_back_val().getUsers()) {
      if (user->getNumResults() == 1 &&
          (getViewed(user->getResult(0)) || isa<JoinOp>(user)))
        values.push_back(user->getResult(0));
      else if ((user->hasTrait<OpTrait::IsTerminator>() &&
                !model.isReturn(user)) ||
               isa<RegionBranchOpInterface>(user) ||
               !model.getReferences(user->getResults()).empty())
        return true;
    }
  }
  return false;
}

namespace {

class HomeFinder {
public:
  HomeFinder(Model &model, Operation *function, ArrayAttr entries)
      : model(model), function(function), entries(entries),
        roots(entries.size()), isWhole(entries.size()) {}

  std::vector<Residency> run() {
    function->walk<WalkOrder::PreOrder>([&](Operation *op) { collect(op); });
    for (Residency &residency : residencies) {
      residency.identity = residency.value.getDefiningOp()->getAttr(kHomeAttr);
      residency.home =
          marked.lookup_or(residency.identity, findCopiedHome(residency.value));
      if (residency.home)
        roots[*getIndex(residency.value.getDefiningOp())] =
            getRoot(residency.home);
    }
    if (!model.hasThreads(function)) {
      matchArguments();
      if (isInTextOrder)
        matchAllocations();
    }
    for (Residency &residency : residencies)
      if (!residency.home)
        useIndex(residency);
    return std::move(residencies);
  }

private:
  std::optional<size_t> getIndex(Operation *op) const {
    auto index = op->getAttrOfType<IntegerAttr>(kBufferAttr);
    if (!index || index.getValue().uge(entries.size()))
      return std::nullopt;
    return index.getValue().getZExtValue();
  }

  std::optional<int64_t> getSize(size_t index) const {
    auto entry = dyn_cast<DictionaryAttr>(entries[index]);
    auto size = entry ? entry.getAs<IntegerAttr>("size") : nullptr;
    return size ? size.getValue().trySExtValue() : std::nullopt;
  }

  bool isSlow(Value value) const {
    return isa<MemRefType>(value.getType()) &&
           canonicalizeSpace(value.getContext(), getSpaceOf(value.getType())) !=
               model.getSpace();
  }

  Value getRoot(Value home) const {
    while (!model.hasThreads(function) && getViewed(home))
      home = getViewed(home);
    return home;
  }

  void collect(Operation *op) {
    isInTextOrder &= op->getNumSuccessors() == 0;
    if (op->getNumResults() != 1 || model.getFunctionOf(op) != function)
      return;
    Value value = op->getResult(0);
    if (isSlow(value)) {
      if (Attribute number = op->getAttr(kHomeAttr))
        marked[number] = value;
      if (isa<memref::AllocOp, memref::AllocaOp, smem::AllocOp>(op))
        allocations.push_back(value);
    } else if (std::optional<size_t> index = getIndex(op)) {
      if (isa<smem::AllocOp, memref::GetGlobalOp>(op) &&
          !op->getDiscardableAttr(kPinnedOffsetAttr) &&
          !isPassedOn(model, value))
        residencies.push_back({value});
      else
        isWhole[*index] = true;
    }
  }

  /// The start of a prefetch may name the tile of the next iteration, but its
  /// wait never does.
  Value findCopiedHome(Value residency) const {
    auto getOtherSide = [&](Value fast) -> Value {
      for (Operation *user : fast.getUsers())
        if (isa<CopyWaitOp>(user) && getIndex(user))
          for (Value side : user->getOperands())
            if (isSlow(side))
              return side;
      return nullptr;
    };
    auto join = llvm::find_if(residency.getUsers(), llvm::IsaPred<JoinOp>);
    if (join == residency.user_end())
      return getOtherSide(residency);
    for (Value slice : join->getOperands())
      if (Value rows = getOtherSide(slice))
        return getViewed(rows);
    return nullptr;
  }

  void matchArguments() {
    size_t index = 0;
    for (Value argument : model.getParameters(function)) {
      if (!isSlow(argument) || index == roots.size())
        continue;
      Value root = Overlaps::getNameInBody(argument);
      if (!roots[index])
        roots[index] = root;
      if (isPassedOn(model, root))
        return;
      ++index;
    }
  }

  /// Some of the listed buffers have been erased. Between two that are known,
  /// those of one size are matched if none of them is missing.
  void matchAllocations() {
    using Group = std::pair<Value, int64_t>;
    DenseSet<Value> known(roots.begin(), roots.end());
    DenseMap<Group, SmallVector<Value, 1>> found;
    Value last;
    for (Value root : allocations) {
      std::optional<int64_t> bytes = getPackedBytes(root, function);
      if (known.contains(root))
        last = root;
      else if (bytes && isListed(root))
        found[{last, *bytes}].push_back(root);
    }
    DenseSet<Value> allocated(allocations.begin(), allocations.end());
    DenseMap<Group, SmallVector<size_t, 1>> listed;
    last = nullptr;
    for (auto [index, root] : llvm::enumerate(roots)) {
      std::optional<int64_t> bytes = getSize(index);
      if (allocated.contains(root))
        last = root;
      else if (!root && !isWhole[index] && bytes)
        listed[{last, *bytes}].push_back(index);
    }
    for (auto &[group, indices] : listed)
      if (ArrayRef<Value> own = found[group]; own.size() == indices.size())
        for (auto [index, root] : llvm::zip(indices, own))
          roots[index] = root;
  }

  /// Whether `root` surely has an index of its own.
  bool isListed(Value root) const {
    Operation *op = root.getDefiningOp();
    for (Operation *outer = op->getParentOp(); outer != function;
         outer = outer->getParentOp())
      if (!isa<scf::ForOp, scf::IfOp, affine::AffineForOp>(outer))
        return false;
    return !isPassedOn(model, root);
  }

  void useIndex(Residency &residency) const {
    Operation *op = residency.value.getDefiningOp();
    size_t index = *getIndex(op);
    auto join = llvm::find_if(op->getUsers(), llvm::IsaPred<JoinOp>);
    Value all = join == op->user_end() ? residency.value : join->getResult(0);
    bool isTile = getPackedBytes(all, function) != getSize(index);
    residency.home = roots[index];
    residency.isUnknownTile = residency.home && isTile;
    if (!residency.identity && !isTile)
      residency.identity =
          ArrayAttr::get(op->getContext(), op->getAttr(kBufferAttr));
  }

  Model &model;
  Operation *function;
  ArrayAttr entries;
  std::vector<Residency> residencies;
  DenseMap<Attribute, Value> marked;
  SmallVector<Value> allocations;
  bool isInTextOrder = true;
  /// By index.
  std::vector<Value> roots;
  std::vector<bool> isWhole;
};

} // namespace

std::vector<Residency>
verify::findResidencies(Model &model, Operation *function, ArrayAttr entries) {
  return HomeFinder(model, function, entries).run();
}

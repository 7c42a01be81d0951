//===- Places.cpp - What the values of both memories stand for ------------===//

#include "Places.h"

#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Sizes.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

Value verify::getViewed(Value value) {
  if (auto transpose = value.getDefiningOp<memref::TransposeOp>())
    return transpose.getIn();
  auto view = value.getDefiningOp<ViewLikeOpInterface>();
  return view && view.getViewDest() == value ? view.getViewSource() : nullptr;
}

std::optional<int64_t> verify::getPackedBytes(Value value, Operation *scope) {
  auto type = dyn_cast<MemRefType>(value.getType());
  if (!type || !type.hasStaticShape() || !type.getLayout().isIdentity())
    return std::nullopt;
  auto element = getElementLayout(type.getElementType(), scope);
  std::optional<int64_t> bytes;
  if (element)
    bytes = element->size;
  for (int64_t extent : type.getShape())
    bytes = bytes ? llvm::checkedMul(*bytes, extent) : bytes;
  return bytes;
}

Places::Places(Model &model, Operation *function, ArrayAttr entries)
    : residencies(findResidencies(model, function, entries)) {
  // The address of a tile may be computed again for an early copy.
  std::map<Signature, Operation *> firstOps;
  function->walk([&](Operation *op) {
    if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
        !op->getResult(0).getType().isIntOrIndex() || !isPure(op))
      return;
    Signature signature = getSignature(op);
    signature.push_back(op->getResult(0).getType().getAsOpaquePointer());
    equalValues[op->getResult(0)] =
        firstOps.try_emplace(signature, op).first->second->getResult(0);
  });

  DenseMap<Attribute, Place> erased;
  for (auto [index, residency] : llvm::enumerate(residencies)) {
    // A kernel's homes are separate views of its workspace.
    if (residency.home && model.hasThreads(function) &&
        !places.contains(residency.home))
      places.insert({residency.home, addBuffer(residency.home)});
    if (!residency.home &&
        (!residency.identity || !erased.contains(residency.identity)))
      erased[residency.identity] = addBuffer(nullptr);
    Place place =
        residency.home ? get(residency.home) : erased.at(residency.identity);
    if (residency.isUnknownTile)
      place.part.reset();
    place.holders = {static_cast<Holder>(index + 1)};
    buffers[place.buffer].residencies.push_back(index + 1);
    places[residency.value] = place;
  }
  function->walk([&](JoinOp join) {
    Place all = get(join.getSlices().front());
    for (Value slice : join.getSlices().drop_front())
      if (Place own = get(slice); own.buffer == all.buffer && !own.isHome())
        llvm::append_range(all.holders, own.holders);
    places[join] = all;
  });
}

Place Places::addBuffer(Value root) {
  // Each use of a global has a value of its own.
  if (auto use = root ? root.getDefiningOp<memref::GetGlobalOp>() : nullptr)
    if (auto [first, isNew] = globals.try_emplace(use.getNameAttr(), root);
        !isNew)
      return places.at(first->second);
  bool isLocal = !root || isa_and_present<memref::AllocOp, memref::AllocaOp,
                                          memref::ViewOp, smem::AllocOp>(
                              root.getDefiningOp());
  buffers.push_back({root, {}, isLocal});
  return {static_cast<unsigned>(buffers.size() - 1), kWholeBuffer, {kHome}};
}

/// Leaves out the memref that a view is made of, and the types.
Places::Signature Places::getSignature(Operation *op) const {
  Signature signature = {op->getName().getAsOpaquePointer(),
                         op->getPropertiesAsAttribute().getAsOpaquePointer()};
  Value viewed = getViewed(op->getResult(0));
  if (!viewed)
    signature.push_back(op->getRawDictionaryAttrs().getAsOpaquePointer());
  for (Value operand : op->getOperands())
    if (operand != viewed)
      signature.push_back(
          equalValues.lookup_or(operand, operand).getAsOpaquePointer());
  return signature;
}

Part Places::getPart(Part source, Operation *view) {
  using namespace memref;
  if (isa<AssumeAlignmentOp, CastOp>(view))
    return source;
  Signature signature = getSignature(view);
  if (auto type = dyn_cast<MemRefType>(view->getResult(0).getType()))
    signature.push_back(MemRefType::get(type.getShape(), type.getElementType())
                            .getAsOpaquePointer());
  auto [entry, isNew] =
      partOfView.try_emplace({source, signature}, parts.size());
  if (!isNew)
    return entry->second;
  // Any other view may reach beyond its source.
  if (isa<CollapseShapeOp, ExpandShapeOp, SubViewOp, TransposeOp>(view))
    parts.push_back({source, parts[source].depth + 1, dyn_cast<SubViewOp>(view),
                     parts[source].isInjective});
  else
    parts.push_back({kWholeBuffer, 1, nullptr, isa<ViewOp>(view)});
  return entry->second;
}

Place Places::get(Value value) {
  SmallVector<Value> views;
  for (; !places.contains(value) && getViewed(value); value = getViewed(value))
    views.push_back(value);
  if (!places.contains(value))
    places.insert({value, addBuffer(value)});
  Place place = places.at(value);
  for (Value view : llvm::reverse(views)) {
    if (place.part)
      place.part = getPart(*place.part, view.getDefiningOp());
    places[view] = place;
  }
  return place;
}

bool Places::contains(Part outer, Part inner) const {
  while (parts[inner].depth > parts[outer].depth)
    inner = parts[inner].parent;
  return inner == outer;
}

/// The indices from the first of a slice to its last, along one dimension.
static std::optional<std::pair<double, double>>
getSliceBounds(memref::SubViewOp slice, unsigned dimension) {
  int64_t offset = slice.getStaticOffsets()[dimension];
  int64_t size = slice.getStaticSizes()[dimension];
  int64_t stride = slice.getStaticStrides()[dimension];
  if (ShapedType::isDynamicShape({offset, size, stride}) || stride < 0)
    return std::nullopt;
  auto first = static_cast<double>(offset);
  return std::pair(first, first + static_cast<double>(size - 1) *
                                      static_cast<double>(stride));
}

bool Places::areDisjoint(Part a, Part b) const {
  if (contains(a, b) || contains(b, a))
    return false;
  while (parts[a].parent != parts[b].parent) {
    Part &deeper = parts[a].depth > parts[b].depth ? a : b;
    deeper = parts[deeper].parent;
  }
  memref::SubViewOp one = parts[a].slice;
  memref::SubViewOp other = parts[b].slice;
  if (!one || !other || !parts[a].isInjective)
    return false;
  size_t rank =
      std::min(one.getStaticOffsets().size(), other.getStaticOffsets().size());
  return llvm::any_of(llvm::seq<unsigned>(rank), [&](unsigned dimension) {
    auto x = getSliceBounds(one, dimension);
    auto y = getSliceBounds(other, dimension);
    return x && y && (x->second < y->first || y->second < x->first);
  });
}

//===- Places.h - What the values of both memories stand for ----*- C++ -*-===//
//
// A *residency* is an allocation in fast memory that stands for a buffer, or a
// tile of it, for some time. What it stands for is its *home*.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_SPACES_PLACES_H
#define SMEM_LIB_VERIFY_SPACES_PLACES_H

#include "../Program.h"

#include "smem/Models/Overlaps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace smem::verify {

struct Residency {
  /// An allocation, or a global that is kept between calls.
  Value value;
  /// Null if nothing needs it any more, so that it has been erased.
  Value home;
  /// `home` is only the buffer, and the plan does not say which tile.
  bool isUnknownTile = false;
  /// Without a home: equal for residencies of the same buffer or tile.
  Attribute identity;
};

/// The residencies of `function`, whose `smem.assignment` lists `entries`.
std::vector<Residency> findResidencies(Model &model, Operation *function,
                                       mlir::ArrayAttr entries);

/// Null if `value` is no view.
Value getViewed(Value value);

/// Nothing for a memref that has gaps or no fixed size.
std::optional<int64_t> getPackedBytes(Value value, Operation *scope);

/// Some elements of a buffer, identified by the views that lead there.
using Part = unsigned;
inline constexpr Part kWholeBuffer = 0;

/// Where contents are kept: a buffer's own memory, or a residency.
using Holder = unsigned;
inline constexpr Holder kHome = 0;

struct Place {
  unsigned buffer = 0;
  /// Nothing for an unknown tile.
  std::optional<Part> part;
  /// Several for the slices of a `smem.join`.
  SmallVector<Holder, 1> holders;

  bool isHome() const { return holders.front() == kHome; }
};

class Places {
public:
  struct Buffer {
    /// Null if it has been erased.
    Value root;
    SmallVector<Holder, 1> residencies;
    /// The function allocates it.
    bool isLocal;
  };

  Places(Model &model, Operation *function, mlir::ArrayAttr entries);

  Place get(Value value);
  /// From 1 on.
  const Residency &getResidency(Holder holder) const {
    return residencies[holder - 1];
  }
  size_t countResidencies() const { return residencies.size(); }

  bool contains(Part outer, Part inner) const;
  bool areDisjoint(Part a, Part b) const;

  std::vector<Buffer> buffers;

private:
  struct PartNode {
    /// The smallest part that is known to contain it.
    Part parent = kWholeBuffer;
    unsigned depth = 0;
    mlir::memref::SubViewOp slice;
    /// Different indices are different elements.
    bool isInjective = true;
  };
  using Signature = std::vector<const void *>;

  Signature getSignature(Operation *op) const;
  Part getPart(Part source, Operation *view);
  Place addBuffer(Value root);

  std::vector<Residency> residencies;
  std::vector<PartNode> parts = {PartNode()};
  std::map<std::pair<Part, Signature>, Part> partOfView;
  /// For an integer, the first that is computed in the same way.
  DenseMap<Value, Value> equalValues;
  DenseMap<Value, Place> places;
  /// By name, the first use.
  DenseMap<Attribute, Value> globals;
};

/// An access, with the place of its value if it has one.
struct PlacedAccess : MemoryAccess {
  Operation *op;
  std::optional<Place> place;
};

/// For each op, the local buffers that are completely overwritten from that op
/// on, by writes that may be split over both memories. `accesses` are in the
/// order of the text.
DenseMap<Operation *, SmallVector<unsigned, 1>>
findSplitOverwrites(const Context &context, const Function &function,
                    Places &places, ArrayRef<PlacedAccess> accesses);

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_SPACES_PLACES_H

//===- Footprints.h - Bytes that no one thread owns -------------*- C++ -*-===//
//
// `Model::getFootprint` says which thread accesses a byte, and so may prove
// that no barrier is needed. These footprints do not say that.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_MODELS_FOOTPRINTS_H
#define SMEM_MODELS_FOOTPRINTS_H

#include "smem/Models/Model.h"

#include "mlir/IR/AffineMap.h"

namespace smem {

/// The box of `extents` elements, in the last dimensions of `memref`, whose
/// corner is `map` of `operands`, or without a map `operands` themselves.
std::optional<Footprint> getBox(Operation *scope, Value memref,
                                ValueRange operands, ArrayRef<int64_t> extents,
                                mlir::AffineMap map = {});

/// A *team* is a number of threads with consecutive linear ids, the first of
/// which is a multiple of that number.
enum class Team {
  /// Each thread writes by itself.
  None,
  /// Any 32 threads, which must all give the same address. Larger warps consist
  /// of such teams.
  Matrix,
  /// Any warp. The footprint is that of its first lane, and the others write as
  /// many bytes each, in order, after it.
  Gather,
  /// The first 128 threads, which must all give the same address.
  Warpgroup,
};

int64_t getTeamSize(Team team, int64_t warpSize);

/// The bytes that are written when all threads of a team run an op.
struct TeamWrite {
  Footprint footprint;
  Team team;
};
std::optional<TeamWrite> getTeamWrite(Model &model, Operation *op,
                                      Value buffer);

/// No part of a buffer that has its own lifetime is smaller.
inline constexpr int64_t kMinPartBytes = 32;

/// Offers footprints, the smallest first, until one is accepted. Over all
/// threads, each includes every byte that `op` accesses through `buffer`.
bool tryAccessBounds(Model &model, Operation *op, Value buffer,
                     function_ref<bool(const Footprint &)> accepts);

/// A footprint that may be cut short at run time, by a mask or by the size of a
/// view.
struct CutFootprint : Footprint {
  /// By dimension: only the indices below this signed number are accessed. Null
  /// or absent where all are.
  SmallVector<Value, 2> counts;

  Value getCount(size_t dimension) const {
    return dimension < counts.size() ? counts[dimension] : nullptr;
  }
};
/// Exactly the bytes that one thread writes through `buffer`.
std::optional<CutFootprint> getCutWrite(Model &model, Operation *op,
                                        Value buffer);
/// Over all threads, it includes every byte that `op` reads through `buffer`.
std::optional<CutFootprint> getCutRead(Model &model, Operation *op,
                                       Value buffer);

} // namespace smem

#endif // SMEM_MODELS_FOOTPRINTS_H

//===- Layouts.h - Layouts of tiles -----------------------------*- C++ -*-===//

#ifndef SMEM_DIALECT_LAYOUTS_H
#define SMEM_DIALECT_LAYOUTS_H

#include "smem/Dialect/Names.h"
#include "smem/Layout/TileLayout.h"

namespace smem {
using EmitError = function_ref<mlir::InFlightDiagnostic()>;
} // namespace smem

#include "smem/Dialect/LayoutInterfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "smem/Dialect/Layouts.h.inc"

namespace smem {

/// Fails, and says why, if `layout` does not fit a tile of `shape` or is past a
/// limit.
FailureOr<TileLayout> expandLayout(LayoutAttrInterface layout,
                                   ArrayRef<int64_t> shape,
                                   EmitError emitError);

} // namespace smem

#endif // SMEM_DIALECT_LAYOUTS_H

//===- Tile.h - The dialect of the example compiler -------------*- C++ -*-===//

#ifndef TILE_TILE_H
#define TILE_TILE_H

#include "smem/Dialect/Interfaces.h"
#include "smem/Models/Scratch.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

#include "TileDialect.h.inc"
#define GET_OP_CLASSES
#include "TileOps.h.inc"

namespace tile {

/// For the ops that have no `ScratchOpInterface`.
smem::ScratchCallbacks getScratchCallbacks();

/// Turns the copies and waits under `top` into those of `nvgpu`.
void lowerCopies(mlir::Operation *top);

} // namespace tile

#endif // TILE_TILE_H

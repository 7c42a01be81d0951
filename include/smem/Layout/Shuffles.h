//===- Shuffles.h - A conversion within each warp ---------------*- C++ -*-===//

#ifndef SMEM_LAYOUT_SHUFFLES_H
#define SMEM_LAYOUT_SHUFFLES_H

#include "smem/Layout/TileLayout.h"

namespace smem {

/// A lane can only send one register at a time, and picks it itself. So where
/// the receivers want different registers, senders first permute their own by
/// their lane number, and receivers permute them back: a transposition then
/// takes one shuffle for each register.
struct Shuffles {
  /// Ties a bit of the register number to a bit of the holder number.
  struct Tie {
    uint32_t registerBit;
    uint32_t holderBit;
  };

  /// Holders that have the bit swap the registers that differ in the other.
  llvm::SmallVector<Tie, 4> swapsBefore, swapsAfter;
  /// Register r of holder h then comes from register `sourceRegister(r)` of
  /// lane `laneByHolder(h) ^ laneByRegister(r)`.
  LinearMap sourceRegister, laneByHolder, laneByRegister;
  /// Holders that have the bit take the source register with the other. Both
  /// registers must be sent.
  llvm::SmallVector<Tie, 2> choices;
  bool staysInThread = false;
};

/// Whether each warp already has all that it needs under `to`.
bool staysInWarp(const TileLayout &from, const TileLayout &to);

/// For a conversion that stays in each warp. No thread may hold an element
/// twice.
Shuffles planShuffles(const TileLayout &from, const TileLayout &to);

} // namespace smem

#endif // SMEM_LAYOUT_SHUFFLES_H

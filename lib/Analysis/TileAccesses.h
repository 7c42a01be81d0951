//===- TileAccesses.h - Reads that see only what writes wrote ---*- C++ -*-===//
//
// The claim: for all symbols, and for each thread and iteration of a read, some
// thread and iteration of a write has each byte that the read sees. That writer
// is guessed, by dividing the byte's address by the strides of the write:
//
//     for i = t to n step 128          byte = 4 t + 512 iteration
//       store a[i]                     iteration = byte / 512
//                                      t = byte mod 512 / 4
//
// The proof then checks the guess against the ranges, guards and address of the
// write. So any guess is safe, and the claim has no existential variable.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_ANALYSIS_TILEACCESSES_H
#define SMEM_LIB_ANALYSIS_TILEACCESSES_H

#include "TileIndices.h"
#include "smem/Analysis/ModuleAnalysis.h"
#include "smem/Models/Footprints.h"

namespace smem {

/// An access, as seen from a uniform block around it.
struct TileAccess {
  /// A part of a writer's position that moves its address by a fixed stride.
  struct Digit {
    /// A variable, or else the dimension of the footprint.
    std::optional<unsigned> atom;
    size_t dimension;
    /// What one step of the digit adds to the variable.
    int64_t weight;
    int64_t extent;
    int64_t stride;
  };

  CutFootprint footprint;
  TileIndices::Address address;
  /// For each dimension of the footprint.
  SmallVector<Index, 2> counts;
  /// Each is 1 where the access happens. The outermost comes first.
  SmallVector<Index, 2> conditions;
  /// The thread ids and iterations that tell its runs apart.
  SmallVector<unsigned, 4> positions;
  /// The variables of whose values nothing is known in another access.
  SmallVector<unsigned, 0> unknowns;
  /// For a write: positions that its address uses only as one number, such as
  /// `t + 128 iteration`, lowest first. The digits of the first are the
  /// number's.
  SmallVector<unsigned, 2> chain;
  /// For a write, by falling stride. The proof finds them.
  std::optional<SmallVector<Digit, 4>> digits;
};

class TileAccesses {
public:
  TileAccesses(const FunctionAnalysis &analysis,
               std::optional<int64_t> warpSize)
      : analysis(analysis), indices(analysis.function.blockSize, warpSize) {}

  /// Nothing if the address is unknown, or for a write one of its conditions.
  std::optional<TileAccess> read(Operation *op, const CutFootprint &footprint,
                                 Block *scope, bool isWrite);
  /// Whether a run-time value decides which elements `write` has.
  bool isCutShort(const TileAccess &write);
  /// Whether `writes` have each of the first `size` bytes that `read` may see,
  /// in one run of `scope`.
  bool covers(ArrayRef<TileAccess *> writes, const TileAccess &read,
              Block *scope, int64_t size);

  bool dependsOnWarpSize() const { return indices.dependsOnWarpSize(); }

private:
  int64_t getExtent(unsigned atom) {
    return indices.getAlgebra().getAtom(atom).high + 1;
  }
  SmallVector<unsigned> getAddressVariables(const TileAccess &access);
  SmallVector<unsigned, 2> findChain(const TileAccess &write);
  void splitChain(const TileAccess &write,
                  std::map<unsigned, Linear> &position);
  SmallVector<TileAccess::Digit, 4> findDigits(const TileAccess &write,
                                               Block *scope);
  bool hasByte(const TileAccess &write, IndexEvaluator evaluator,
               const Linear &byte);

  const FunctionAnalysis &analysis;
  TileIndices indices;
  CaseSplitter cases;
  int64_t numCases = 0;
};

} // namespace smem

#endif // SMEM_LIB_ANALYSIS_TILEACCESSES_H

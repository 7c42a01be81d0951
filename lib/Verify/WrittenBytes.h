//===- WrittenBytes.h - Sets of bytes that depend on symbols ----*- C++ -*-===//
//
// The bytes of an access are a Boolean function of the bits of an address and
// of the symbols. Quantifying over its threads and iterations leaves the set
// that a write surely has, and a read is covered if
//
//     read AND NOT written = false.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_VERIFY_WRITTENBYTES_H
#define SMEM_LIB_VERIFY_WRITTENBYTES_H

#include "Divergence.h"
#include "Words.h"

#include "smem/Models/Footprints.h"

namespace smem::verify {

struct CutAccess {
  Operation *op;
  CutFootprint footprint;
};

/// The bytes of a buffer that are written in one run of a uniform block.
class WrittenBytes {
public:
  /// Each proves more than the one before, with larger diagrams.
  enum class Precision {
    /// In a uniform `min(x, 128)`, `x` is a symbol however it is computed.
    Bounds,
    /// Only quotients and large multiples of symbols are symbols.
    Sums,
    /// Quotients count too, and so do the loops and guards around the scope.
    Full,
  };
  struct Setting {
    const Function &function;
    const Divergence &divergence;
    Block *scope;
    int64_t size;
    int64_t warpSize;
    /// Any positive number is right, but the length of the tile's rows keeps
    /// the diagrams small.
    int64_t rowBytes;
    Precision precision;
  };

  WrittenBytes(SymbolicTerms &terms, const Setting &setting);

  /// The stride of the rows that `footprint` moves through, if it has any.
  static std::optional<int64_t> getRowBytes(const Footprint &footprint);

  void add(const CutAccess &write);
  bool covers(const CutAccess &read);
  /// If so, `covers` is false.
  bool isExhausted() const { return bits.isExhausted(); }

private:
  class ThreadWords;

  SymbolicTerms &terms;
  Setting setting;
  Bits bits;
  Words::Shared shared;
  /// The variables of the loops around the scope on which all threads agree.
  DenseSet<TermId> uniformVariables;
  /// The address of a byte is `row` · `rowBytes` + `column`.
  Word row, column;
  /// The byte is in the buffer, the scope runs, and no write has the byte.
  Bit isStale;
};

} // namespace smem::verify

#endif // SMEM_LIB_VERIFY_WRITTENBYTES_H

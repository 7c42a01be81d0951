//===- BitMatrix.h - Rows of bits in one allocation -------------*- C++ -*-===//

#ifndef SMEM_LIB_SOLVER_BITMATRIX_H
#define SMEM_LIB_SOLVER_BITMATRIX_H

#include <cstddef>
#include <cstdint>
#include <vector>

namespace smem::solver {

class BitMatrix {
public:
  BitMatrix(unsigned numRows, unsigned numColumns)
      : numWords((numColumns + 63) / 64), words(size_t{numRows} * numWords) {}

  /// How many words a row has.
  unsigned getNumWords() const { return numWords; }
  uint64_t *operator[](unsigned row) {
    return words.data() + size_t{row} * numWords;
  }
  const uint64_t *operator[](unsigned row) const {
    return words.data() + size_t{row} * numWords;
  }

  bool test(unsigned row, unsigned column) const {
    return ((*this)[row][column / 64] & getMask(column)) != 0;
  }
  void set(unsigned row, unsigned column) {
    (*this)[row][column / 64] |= getMask(column);
  }
  void reset(unsigned row, unsigned column) {
    (*this)[row][column / 64] &= ~getMask(column);
  }

  void flip(unsigned row, unsigned column) {
    (*this)[row][column / 64] ^= getMask(column);
  }

  /// Calls `visit` with each column that is set in `row`, in increasing order.
  template <typename Fn>
  void forEach(unsigned row, Fn visit) const {
    for (unsigned word = 0; word < numWords; ++word)
      for (uint64_t bits = (*this)[row][word]; bits != 0; bits &= bits - 1)
        visit(word * 64 + __builtin_ctzll(bits));
  }

private:
  static uint64_t getMask(unsigned column) {
    return uint64_t{1} << (column % 64);
  }

  unsigned numWords;
  std::vector<uint64_t> words;
};

} // namespace smem::solver

#endif // SMEM_LIB_SOLVER_BITMATRIX_H

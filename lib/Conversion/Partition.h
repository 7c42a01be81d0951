//===- Partition.h - The separate parts of an arena -------------*- C++ -*-===//
//
// LLVM knows that two globals do not alias, and cannot tell two views of one
// global apart. So an arena or a frame is cut into *parts* at offsets that no
// buffer spans:
//
//   buffers:  |  a  |     |  d  |  e  |
//                |  b  |
//             | c |
//   parts:    |     0     |  1  |  2  |
//
// Buffers in different parts have no byte in common at any time, so the plan
// holds wherever the back end puts the parts.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_LIB_CONVERSION_PARTITION_H
#define SMEM_LIB_CONVERSION_PARTITION_H

#include "smem/Analysis/RecordedPlan.h"
#include "smem/Models/Unplanned.h"

namespace smem {

struct Part {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t alignment = 1;

  int64_t size() const { return end - begin; }
};

struct Partition {
  /// In order and without gaps, from byte 0 to the recorded size. None for a
  /// function that places no buffer.
  SmallVector<Part, 1> parts;
  /// Whether the parts would take more bytes if they were declared in another
  /// order.
  bool needsOrder = false;
  /// Whether each part only ever holds one instance of one buffer.
  bool isOneToOne = false;

  /// The index of the part that holds `extent`, and the offset in that part.
  std::pair<unsigned, int64_t> locate(Extent extent) const;
};

using Partitions = DenseMap<const Function *, Partition>;

/// Cuts the arena or frame of a function, whose callees are in `known`. The
/// first part holds all pinned buffers, so that they keep their offsets.
Partition partition(const FunctionAnalysis &analysis, ArrayRef<Extent> extents,
                    const Partitions &known, Surroundings &surroundings);

} // namespace smem

#endif // SMEM_LIB_CONVERSION_PARTITION_H

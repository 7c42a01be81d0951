//===- Labels.h - What the printers call a buffer ---------------*- C++ -*-===//

#ifndef SMEM_LIB_DESCRIBE_PRINTERS_LABELS_H
#define SMEM_LIB_DESCRIBE_PRINTERS_LABELS_H

#include "smem/Describe/Printers.h"

namespace smem {

/// Names the aliases of one function as its source does. A name that is not
/// unique, or that the source does not give, is followed by its line.
class Labels {
public:
  Labels(const FunctionAnalysis &analysis, ArrayRef<std::string> selection);

  const std::string &operator[](unsigned alias) const {
    return entries[alias].label;
  }
  std::string join(ArrayRef<unsigned> aliases) const;
  Location getLoc(unsigned alias) const { return entries[alias].loc; }
  /// The location of a node's op, or for the start of a block its parent's.
  Location getNodeLoc(unsigned node) const;

  /// Whether `word`, from the option `buffers`, means this buffer.
  bool matches(unsigned buffer, StringRef word) const;
  /// Whether the option `buffers` is empty or names a buffer of `alias`.
  bool isSelected(unsigned alias) const;
  /// One name selects all of its pairs, and several the pairs among them.
  bool isSelected(unsigned a, unsigned b) const {
    return selection.size() == 1 ? isSelected(a) || isSelected(b)
                                 : isSelected(a) && isSelected(b);
  }

private:
  struct Entry {
    Location loc;
    std::string name;
    unsigned line = 0;
    std::string label;
  };

  const FunctionAnalysis &analysis;
  ArrayRef<std::string> selection;
  std::vector<Entry> entries;
};

} // namespace smem

#endif // SMEM_LIB_DESCRIBE_PRINTERS_LABELS_H

//===- RingBuilder.h - Indices and branches of pipelined loops --*- C++ -*-===//

#ifndef SMEM_LIB_MULTIBUFFER_REWRITE_RINGBUILDER_H
#define SMEM_LIB_MULTIBUFFER_REWRITE_RINGBUILDER_H

#include "Transfers.h"
#include "smem/Dialect/BlockBuilder.h"

namespace smem::multibuffer {

/// One element of a memref.
struct Element {
  Value memref;
  SmallVector<Value> indices;
};

/// Numbers are of type `index`, and fold where they can.
class RingBuilder : public BlockBuilder {
public:
  /// Builds before `op`.
  explicit RingBuilder(Operation *op, OpBuilder outer)
      : BlockBuilder(outer, op) {}
  explicit RingBuilder(Operation *op) : RingBuilder(op, OpBuilder(op)) {}

  Value getIndex(int64_t value);
  Value add(Value a, Value b);
  Value add(Value a, int64_t b) { return add(a, getIndex(b)); }
  Value multiply(Value a, Value b);
  Value multiply(Value a, int64_t b) { return multiply(a, getIndex(b)); }
  /// These two are unsigned.
  Value divide(Value a, int64_t b);
  Value getRemainder(Value a, int64_t b);
  Value isLess(Value a, Value b);
  Value getThreadIndex() { return toIndex(getThread()); }

  /// Builds only the arm that a constant `condition` takes.
  void branch(Value condition, function_ref<void()> buildThen,
              function_ref<void()> buildElse = nullptr);
  /// Gives the results of `build` if `condition` holds, and else `otherwise`.
  SmallVector<Value> updateIf(Value condition, ValueRange otherwise,
                              function_ref<SmallVector<Value>()> build);
  void repeat(Value first, Value end, Value step,
              function_ref<void(Value)> buildBody);

  Element getCorner(const BoxAccess &box);
  /// The element that lies `shift` further, in the last dimensions.
  Element advance(Element element, ArrayRef<int64_t> shift);
  /// The indices of element `number` of an array with these `extents`.
  SmallVector<Value> delinearize(Value number, ArrayRef<Value> extents);
  SmallVector<Value> getExtents(Value memref);
  /// In elements, from the aligned pointer of its memref.
  Value getOffset(const Element &element);
  /// The first of `count` adjacent elements at such an offset.
  Element getRun(Value memref, Value offset, int64_t count);
};

} // namespace smem::multibuffer

#endif // SMEM_LIB_MULTIBUFFER_REWRITE_RINGBUILDER_H

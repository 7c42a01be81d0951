//===- Reasons.cpp - Why a buffer stays in slow memory --------------------===//

#include "Rewrite/Rewrite.h"

#include "smem/Dialect/Attributes.h"

using namespace mlir;
using namespace smem;
using namespace smem::spaces;

StringRef spaces::explain(Reason reason) {
  switch (reason) {
  case Reason::None:
    break;
  case Reason::Pinned:
    return "it is pinned there";
  case Reason::TooLarge:
    return "it is larger than the fast memory";
  case Reason::NoFixedSize:
    return "it has no fixed size, or has gaps";
  case Reason::Escapes:
    return "its address escapes, or an asynchronous op uses it";
  case Reason::Aliased:
    return "it shares a value with a buffer or an op that cannot move";
  case Reason::Overlaps:
    return "it may overlap other memory that is accessed, since it is not "
           "declared distinct";
  case Reason::Instances:
    return "it may have two live instances";
  case Reason::Forbidden:
    return "its ops need it in slow memory";
  case Reason::NoRoom:
    return "other buffers save more time in the room that it needs";
  case Reason::CopyLimits:
    return "its copies would break a limit on copies";
  case Reason::LittleUse:
    return "its ops use too little of what would be copied";
  case Reason::NoGain:
    return "moving it would save no time";
  }
  return "";
}

/// Asks the final plan, and leaves it as it was.
static Reason findReason(Plan &plan, unsigned index, int64_t available) {
  const spaces::Buffer &buffer = plan.program.buffers[index];
  if (buffer.reason != Reason::None)
    return buffer.reason;
  if (buffer.size > plan.program.capacity)
    return buffer.size > available ? Reason::TooLarge : Reason::NoRoom;
  if (buffer.uses.empty() || buffer.size == 0)
    return Reason::NoGain;
  if (!buffer.canBeWhole && buffer.ranges.empty())
    return buffer.mayOverlap ? Reason::Overlaps : Reason::Forbidden;
  place(plan, index, {});
  return plan.clear(index).isSlow() ? plan.refusal : Reason::NoRoom;
}

ArrayAttr spaces::describeBuffers(const Program &program,
                                  const Options &options,
                                  const Assignments &assignments,
                                  int64_t available) {
  Plan plan(program, options, program.capacity);
  plan.setAll(assignments);
  Builder builder(program.function->getContext());
  SmallVector<Attribute> entries;
  for (auto [index, buffer] : llvm::enumerate(program.buffers)) {
    NamedAttrList entry;
    entry.append("at", LocationAttr(buffer.loc));
    if (buffer.size != kMaxBytes)
      entry.append("size", builder.getI64IntegerAttr(buffer.size));
    if (assignments[index].isSlow())
      entry.append("slow", builder.getStringAttr(
                               explain(findReason(plan, index, available))));
    entries.push_back(entry.getDictionary(builder.getContext()));
  }
  return builder.getArrayAttr(entries);
}

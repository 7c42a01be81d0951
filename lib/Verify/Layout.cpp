//===- Layout.cpp - Check offsets, sizes and alignments -------------------===//

#include "Checks.h"

#include "smem/Dialect/Attributes.h"
#include "smem/Models/Plan.h"
#include "smem/Models/Sizes.h"
#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"
#include "smem/Models/Unplanned.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

static std::optional<int64_t> getBytes(Operation *function, StringRef name) {
  auto bytes = function->getAttrOfType<IntegerAttr>(name);
  return bytes ? std::optional(bytes.getInt()) : std::nullopt;
}

static LogicalResult checkLayout(Operation *function,
                                 const MemoryLayout &layout, int64_t capacity) {
  auto [needed, limit] = layout.compareWith(capacity);
  if (needed <= limit)
    return success();
  InFlightDiagnostic error = emitError(function->getLoc());
  error << "the plan needs " << needed << " bytes, but the limit "
        << (limit == capacity ? "" : "of static memory ") << "is " << limit;
  if (limit != capacity && !layout.whyStatic.empty())
    error.attachNote() << layout.whyStatic;
  for (UnplannedMemory memory : layout.unplanned)
    error.attachNote(memory.op->getLoc())
        << "this takes " << memory.bytes << " of them, beside the arena";
  if (layout.padding != 0)
    error.attachNote() << "alignment may take " << layout.padding << " of them";
  return error;
}

LogicalResult verify::checkArena(Surroundings &surroundings,
                                 const Function &graph) {
  Operation *function = graph.op;
  auto error = [&] { return emitError(function->getLoc()); };
  for (NamedAttribute attribute : function->getAttrs())
    if (attribute.getName().strref().starts_with("smem.") &&
        failed(verifyPlanAttribute(attribute, error)))
      return failure();

  const Target *target = nullptr;
  if (auto name = function->getAttrOfType<StringAttr>(kTargetAttr)) {
    target = lookupTarget(name.strref());
    if (!target)
      return error() << "'" << kTargetAttr
                     << "' names no known target: " << name;
  } else if (isWorkgroupSpace(getPlannedSpace(function))) {
    target = getStrictestTarget(function);
  }
  std::optional<int64_t> capacity = getBytes(function, kCapacityAttr);
  if (!capacity)
    capacity = getBytes(function, kTargetAttr);
  if (!capacity && target)
    capacity = target->bytesPerBlock;

  std::optional<int64_t> size = getBytes(function, kArenaSizeAttr);
  if (size && capacity) {
    MemoryLayout layout;
    layout.bytes = *size;
    if (graph.isRoot)
      layout = surroundings.layOut(function, *size, target);
    if (failed(checkLayout(function, layout, *capacity)))
      return failure();
  }
  std::optional<int64_t> bound = getBytes(function, kLowerBoundAttr);
  if (size && bound && *size < *bound)
    return error() << "the arena has " << *size
                   << " bytes, fewer than its lower bound of " << *bound;
  return success();
}

//===--- Offsets and sizes ------------------------------------------------===//

static bool isByteCount(std::optional<int64_t> value) {
  return value && *value >= 0 && *value <= kMaxBytes;
}

static InFlightDiagnostic emitBufferError(const Site &site) {
  return emitError(site.loc)
         << (site.kind == Site::Kind::Frame ? "the frame of this call "
                                            : "this buffer ");
}

static LogicalResult place(Operation *function, Buffer &buffer) {
  const Site &site = *buffer.site;
  std::optional<int64_t> arena = getBytes(function, kArenaSizeAttr);
  if (!arena) {
    InFlightDiagnostic error = emitError(function->getLoc());
    error << "this function has buffers but no plan: '" << kArenaSizeAttr
          << "' is missing";
    error.attachNote(site.loc) << "this one needs a place";
    return error;
  }
  bool isShared = buffer.port.kind == Port::Shared;
  std::optional<int64_t> offset =
      isShared ? getPlace(function, site) : getOffset(site);
  if (!isByteCount(offset) && isShared)
    return emitError(function->getLoc())
           << "'" << kPlacesAttr << "' gives no offset for '"
           << *getPlaceName(site) << "'";
  std::optional<int64_t> size = getRecordedSize(site);
  if (!isByteCount(offset) || !isByteCount(size))
    return emitBufferError(site)
           << "has no valid " << (isByteCount(offset) ? "size" : "offset")
           << " in the plan";
  if (*size < site.size)
    return emitBufferError(site) << "needs " << site.size
                                 << " bytes, but the plan gives it " << *size;
  if (*offset + *size > *arena)
    return emitBufferError(site)
           << "has bytes [" << *offset << ", " << *offset + *size
           << "), outside the arena of " << *arena << " bytes";
  if (site.pinnedOffset && site.pinnedOffset != offset)
    return emitBufferError(site) << "is pinned at offset " << *site.pinnedOffset
                                 << ", but placed at " << *offset;
  buffer.bytes = {*offset, *offset + site.size};
  buffer.isPlaced = true;
  if (site.existingOffset)
    buffer.shift = *offset - *site.existingOffset;
  return success();
}

LogicalResult verify::placeBuffers(Program &program) {
  const Function &function = program.function;
  int64_t unplaced = 2 * kMaxBytes;
  for (Buffer &buffer : program.buffers) {
    if (buffer.whole) {
      int64_t base = program.buffers[buffer.whole].bytes.begin;
      buffer.bytes = {base + buffer.within.begin, base + buffer.within.end};
      continue;
    }
    if (buffer.site && (buffer.port.kind == Port::Frame || function.isRoot)) {
      if (failed(place(function.op, buffer)))
        return failure();
      continue;
    }
    buffer.bytes = {unplaced, unplaced + (buffer.site ? buffer.site->size : 1)};
    unplaced = buffer.bytes.end;
  }
  auto sorted = llvm::to_vector(llvm::make_pointer_range(program.buffers));
  llvm::sort(sorted, [](const Buffer *a, const Buffer *b) {
    return std::pair(a->bytes.begin, a) < std::pair(b->bytes.begin, b);
  });
  for (auto [rank, buffer] : llvm::enumerate(sorted))
    buffer->rank = rank;
  return success();
}

//===--- Alignment --------------------------------------------------------===//

static LogicalResult checkAlignment(const Buffer &buffer, int64_t alignment,
                                    Operation *user, Summary &summary) {
  if (alignment <= 1)
    return success();
  summary.alignments.try_emplace({buffer.port, alignment}, user);
  if (!buffer.isPlaced || buffer.bytes.begin % alignment == 0)
    return success();
  InFlightDiagnostic error = emitBufferError(*buffer.site);
  error << "is at offset " << buffer.bytes.begin << ", but must be aligned to "
        << alignment << " bytes";
  if (user != buffer.site->op)
    error.attachNote(user->getLoc())
        << "'" << user->getName() << "' needs that alignment";
  return error;
}

/// A part of the start that counts single elements at run time is the author's
/// to align. One that counts rows or slots is checked.
static TermId getCheckedStart(Terms &terms, const Footprint &footprint,
                              AffineExpr part, int64_t elementBytes) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(part);
  if (part.getKind() == AffineExprKind::Add) {
    TermId left =
        getCheckedStart(terms, footprint, binary.getLHS(), elementBytes);
    return terms.combine(
        Term::Add, left,
        getCheckedStart(terms, footprint, binary.getRHS(), elementBytes));
  }
  TermId id = terms.get(part, footprint.operands, footprint.operands.size());
  bool isChecked = terms[id].kind == Term::Constant ||
                   part.getLargestKnownDivisor() > elementBytes;
  return isChecked ? id : terms.getConstant(0);
}

static LogicalResult checkView(Model &model, Terms &terms,
                               const Program::NeededAlignment &need) {
  Value view = need.alignment.value;
  std::optional<Footprint> footprint = model.getViewFootprint(view, need.user);
  std::optional<ElementLayout> element =
      footprint ? getElementLayout(getElementTypeOrSelf(view), need.user)
                : std::nullopt;
  if (!element)
    return success();
  TermId start =
      getCheckedStart(terms, *footprint, footprint->start, element->size);
  if (terms[start].zeros >= llvm::Log2_64(need.alignment.bytes))
    return success();
  InFlightDiagnostic error = emitError(view.getLoc());
  error << "this view may not start at a multiple of " << need.alignment.bytes
        << " bytes within its buffer";
  error.attachNote(need.user->getLoc())
      << "'" << need.user->getName() << "' needs that alignment";
  return error;
}

LogicalResult verify::checkAlignments(Model &model, const Program &program,
                                      Terms &terms, Summary &summary) {
  for (const Buffer &buffer : program.buffers)
    if (buffer.site && failed(checkAlignment(buffer, buffer.site->alignment,
                                             buffer.site->op, summary)))
      return failure();
  for (const Program::NeededAlignment &need : program.alignments) {
    SmallVector<Key> buffers = program.getBuffers(need.alias);
    for (Key buffer : buffers)
      if (failed(checkAlignment(program.buffers[buffer], need.alignment.bytes,
                                need.user, summary)))
        return failure();
    if (!buffers.empty() && need.alignment.atViewStart &&
        need.alignment.bytes > 1 && failed(checkView(model, terms, need)))
      return failure();
  }
  return success();
}

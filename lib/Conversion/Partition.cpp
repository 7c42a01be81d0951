//===- Partition.cpp - The separate parts of an arena ---------------------===//

#include "Partition.h"

#include "smem/Models/Spaces.h"
#include "smem/Models/Targets.h"

using namespace mlir;
using namespace smem;

std::pair<unsigned, int64_t> Partition::locate(Extent extent) const {
  // An empty buffer may be anywhere, and the first part is aligned for it.
  if (extent.begin == extent.end)
    return {0, extent.end <= parts.front().end ? extent.begin : 0};
  const Part *part = llvm::partition_point(
      parts, [&](const Part &each) { return each.end <= extent.begin; });
  return {part - parts.begin(), extent.begin - part->begin};
}

namespace {

/// What lies in an arena or a frame.
struct Contents {
  /// The buffers, and the parts of the callees' frames, by their first bytes.
  SmallVector<Part> pieces;
  int64_t size = 0;
  int64_t pinnedEnd = 0;
  /// Whether a piece holds several buffers or instances.
  bool hasReusedPiece = false;
};

} // namespace

static Contents collectContents(const FunctionAnalysis &analysis,
                                ArrayRef<Extent> extents,
                                const Partitions &known) {
  Contents contents;
  contents.size = getArenaSize(analysis.function.op);
  for (auto [buffer, extent] : llvm::zip(analysis.uses.buffers, extents)) {
    if (!buffer.isLocal)
      continue;
    contents.hasReusedPiece |= buffer.mayRunAgain(analysis.graph);
    if (buffer.site->pinnedOffset)
      contents.pinnedEnd = std::max(contents.pinnedEnd, extent.end);
    if (!buffer.callee) {
      contents.pieces.push_back({extent.begin, extent.end, buffer.alignment});
      continue;
    }
    const Partition &frame = known.at(buffer.callee);
    contents.hasReusedPiece |= !frame.isOneToOne;
    for (const Part &part : frame.parts)
      contents.pieces.push_back(
          {extent.begin + part.begin, extent.begin + part.end, part.alignment});
  }
  llvm::sort(contents.pieces, [](const Part &left, const Part &right) {
    return std::tie(left.begin, left.end, left.alignment) <
           std::tie(right.begin, right.end, right.alignment);
  });
  return contents;
}

/// Cuts at multiples of `granule`. A part starts at a multiple of its own
/// alignment too, so that its pieces stay aligned wherever it moves.
static SmallVector<Part, 1> cutAtMultiples(const Contents &contents,
                                           int64_t granule) {
  SmallVector<Part, 1> parts = {{0, contents.pinnedEnd}};
  for (Part part : contents.pieces) {
    if (part.size() == 0) {
      parts.front().alignment =
          std::max(parts.front().alignment, part.alignment);
      continue;
    }
    for (;;) {
      part.begin -= part.begin % std::max(part.alignment, granule);
      if (parts.empty() ||
          (parts.back().size() != 0 && parts.back().end <= part.begin))
        break;
      Part last = parts.pop_back_val();
      part = {std::min(part.begin, last.begin), std::max(part.end, last.end),
              std::max(part.alignment, last.alignment)};
    }
    parts.push_back(part);
  }
  for (auto [part, next] : llvm::zip(parts, llvm::drop_begin(parts)))
    part.end = next.begin;
  parts.back().end = contents.size;
  return parts;
}

static PartsFit fitAsParts(Operation *root, ArrayRef<Part> parts,
                           Surroundings &surroundings) {
  const Target *target = getRecordedTarget(root);
  std::optional<int64_t> limit = getRecordedCapacity(root);
  if (const Target *strictest = target ? target : getStrictestTarget(root);
      strictest && !limit)
    limit = strictest->bytesPerBlock;
  auto objects = llvm::map_to_vector(parts, [](const Part &part) {
    return ElementLayout{part.size(), part.alignment};
  });
  return surroundings.fitParts(root, objects, target, limit);
}

/// For AMD, LLVM sorts objects by alignment and then by size. A large last part
/// of an odd size would come first, and need padding that the plan does not
/// have. It stays last if the other parts are aligned more strictly.
static SmallVector<Part, 1> alignAboveLastPart(SmallVector<Part, 1> parts) {
  int64_t alignment = 2 * std::max(parts.back().alignment, kMinGlobalAlignment);
  auto others = llvm::drop_end(parts);
  // The smallest comes last among them, so its size does not matter.
  const Part *smallest =
      llvm::min_element(others, [](const Part &left, const Part &right) {
        return left.size() < right.size();
      });
  for (Part &part : others)
    if (part.size() % alignment == 0 || &part == smallest)
      part.alignment = std::max(part.alignment, alignment);
  return parts;
}

/// NVIDIA's back end merges neighbouring accesses only as far as their object
/// is aligned.
static SmallVector<Part, 1> alignForVectors(SmallVector<Part, 1> parts) {
  for (Part &part : parts)
    if (part.size() != 0 && part.size() % kMinGlobalAlignment == 0)
      part.alignment = std::max(part.alignment, kMinGlobalAlignment);
  return parts;
}

/// Coarser cuts need less padding, and one part needs none.
static Partition cutArena(Operation *root, const Contents &contents,
                          Surroundings &surroundings) {
  for (int64_t granule = 1;; granule *= 2) {
    SmallVector<Part, 1> plain = cutAtMultiples(contents, granule);
    SmallVector<Part, 1> aligned = alignForVectors(plain);
    if (fitAsParts(root, aligned, surroundings) == PartsFit::InAnyOrder)
      return {aligned};
    if (plain.size() == 1)
      return {plain};
    for (const auto &parts : {plain, alignAboveLastPart(plain)})
      if (PartsFit fit = fitAsParts(root, parts, surroundings);
          fit != PartsFit::Never)
        return {parts, /*needsOrder=*/fit == PartsFit::InKnownOrder};
  }
}

Partition smem::partition(const FunctionAnalysis &analysis,
                          ArrayRef<Extent> extents, const Partitions &known,
                          Surroundings &surroundings) {
  if (analysis.uses.arenaAlignment == 0)
    return {};
  const Function &function = analysis.function;
  int64_t size = getArenaSize(function.op);
  // All dynamic memory is one object, and a recursive frame lies in itself.
  if (!isWorkgroupSpace(analysis.model.getSpace()) || function.isRecursive ||
      (function.isRoot &&
       surroundings.layOut(function.op, size, getRecordedTarget(function.op))
           .isDynamic))
    return {{{0, size, analysis.uses.arenaAlignment}}};

  Contents contents = collectContents(analysis, extents, known);
  Partition own = function.isRoot
                      ? cutArena(function.op, contents, surroundings)
                      : Partition{cutAtMultiples(contents, 1)};
  own.isOneToOne =
      !contents.hasReusedPiece &&
      llvm::equal(own.parts, contents.pieces, [](Part part, Part piece) {
        return piece.size() != 0 && part.begin <= piece.begin &&
               piece.end <= part.end;
      });
  return own;
}

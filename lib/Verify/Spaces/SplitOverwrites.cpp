//===- SplitOverwrites.cpp - Overwrites that use both memories ------------===//

#include "../CandidateWrites.h"
#include "Places.h"

#include "llvm/ADT/AddressRanges.h"

using namespace mlir;
using namespace smem;
using namespace smem::verify;

namespace {

class SplitOverwriteSearch : CandidateWrites {
public:
  SplitOverwriteSearch(const Context &context, const Function &function,
                       Shapes &shapes, Places &places)
      : CandidateWrites(context, function.op, shapes, places.buffers.size()),
        function(function.op), places(places) {}

  DenseMap<Operation *, SmallVector<unsigned, 1>>
  run(ArrayRef<PlacedAccess> accesses) {
    for (const PlacedAccess &access : accesses) {
      if (!access.place || !places.buffers[access.place->buffer].isLocal ||
          places.buffers[access.place->buffer].residencies.empty())
        continue;
      if (access.reads)
        reads[access.place->buffer].push_back(spans.at(access.op).begin);
      else if (!access.frees)
        addWrite(access, *access.place);
    }
    for (auto &[key, writes] : candidates)
      search(key.first, key.second.first, writes);
    return std::move(overwrites);
  }

private:
  /// From the start of the buffer. A write to the residency of a tile counts
  /// for the whole tile.
  std::optional<Footprint> getFootprint(const PlacedAccess &access,
                                        const Place &place) {
    if (!place.isHome()) {
      const Residency &residency = places.getResidency(place.holders.front());
      if (places.get(residency.value).part != kWholeBuffer)
        return model.getViewFootprint(residency.home, access.op);
    }
    std::optional<Footprint> footprint =
        model.getFootprint(access.op, access.value);
    Value root = places.buffers[place.buffer].root;
    auto view = root ? root.getDefiningOp<memref::ViewOp>() : nullptr;
    if (!footprint || !place.isHome() || !view)
      return footprint;
    Value *shift = llvm::find(footprint->operands, view.getByteShift());
    if (shift == footprint->operands.end())
      return std::nullopt;
    MLIRContext *context = root.getContext();
    footprint->start = footprint->start.replace(
        getAffineDimExpr(shift - footprint->operands.begin(), context),
        getAffineConstantExpr(0, context));
    return footprint;
  }

  void addWrite(const PlacedAccess &access, const Place &place) {
    Target target(place.buffer, places.buffers[place.buffer].root);
    // An unknown tile has no shape, and may be the one that is missing.
    if (!place.part)
      offer({access.op, nullptr, 0}, target);
    else if (std::optional<Footprint> footprint = getFootprint(access, place))
      offer(access.op, *footprint, target);
  }

  /// Goes backwards, since the latest start of an overwrite is the easiest to
  /// prove.
  void search(Block *block, unsigned buffer, ArrayRef<Write> writes) {
    const Places::Buffer &own = places.buffers[buffer];
    std::optional<int64_t> size = getPackedBytes(
        own.root ? own.root
                 : places.getResidency(own.residencies.front()).value,
        function);
    if (!size)
      return;
    llvm::AddressRange all(0, *size);
    llvm::AddressRanges covered;
    int64_t later = 0;
    for (const Write &write : llvm::reverse(writes)) {
      auto [begin, end] = spans.at(write.op);
      if (isRead(buffer, begin, std::max(end, std::exchange(later, begin))))
        covered.clear();
      if (isRead(buffer, begin, end))
        continue;
      if (write.shape) {
        std::shared_ptr<const Runs> written =
            shapes.getRuns(write.shape, shapes.terms.getDepth(block));
        for (const Run &run : written->runs)
          if (ByteRange bytes = run.bytes.intersect({0, *size});
              !bytes.isEmpty())
            covered.insert(llvm::AddressRange(bytes.begin, bytes.end));
      } else {
        covered.insert(all);
      }
      if (covered.contains(all)) {
        overwrites[write.op].push_back(buffer);
        covered.clear();
      }
    }
  }

  Operation *function;
  Places &places;
  DenseMap<Operation *, SmallVector<unsigned, 1>> overwrites;
};

} // namespace

DenseMap<Operation *, SmallVector<unsigned, 1>>
verify::findSplitOverwrites(const Context &context, const Function &function,
                            Places &places, ArrayRef<PlacedAccess> accesses) {
  Shapes shapes(context.module.model, function);
  return SplitOverwriteSearch(context, function, shapes, places).run(accesses);
}

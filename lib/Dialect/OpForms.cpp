//===- OpForms.cpp - Upstream ops in a form that we know ------------------===//

#include "smem/Dialect/OpForms.h"

#include "smem/Dialect/Compatibility.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace smem;

SmallVector<NamedAttribute> smem::getInherentAttributes(Operation *op) {
  SmallVector<NamedAttribute> inherent;
  if (op->getPropertiesStorageSize() != 0)
    if (auto properties =
            dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute()))
      llvm::append_range(inherent, properties);
  for (NamedAttribute attribute : op->getRawDictionaryAttrs())
    if (StringRef name = attribute.getName();
        !name.contains('.') && !name.starts_with("_"))
      inherent.push_back(attribute);
  return inherent;
}

/// By its text, since the attribute's class may be newer than our MLIR.
static bool isCase(Attribute attribute, StringRef name) {
  return StringRef(debugString(attribute)).ends_with(("<" + name + ">").str());
}

static bool isKnownAttribute(StringRef op, NamedAttribute attribute) {
  using Names = SmallVector<StringRef, 5>;
  static const llvm::StringMap<Names> known = {
      {"affine.dma_start", {"dst_map", "src_map", "tag_map"}},
      {"affine.dma_wait", {"tag_map"}},
      {"amdgpu.gather_to_lds", {"transferType"}},
      {"amdgpu.memory_counter_wait", {"ds", "exp", "load", "store", "tensor"}},
      {"gpu.barrier", {"address_spaces"}},
      {"nvgpu.device_async_copy", {"bypassL1", "dstElements"}},
      {"nvgpu.device_async_wait", {"numGroups"}},
      {"nvgpu.warpgroup.mma", {"transposeA", "transposeB", "waitGroup"}},
      {"nvvm.barrier", {"reductionOp"}},
      {"nvvm.cluster.wait", {"aligned"}},
      {"nvvm.cp.async.bulk.wait_group", {"group", "read"}},
      {"nvvm.cp.async.wait.group", {"n"}},
      {"nvvm.fence.proxy", {"kind", "space"}},
      {"nvvm.match.sync", {"kind"}},
      {"nvvm.mbarrier.test.wait", {"relaxed", "scope"}},
      {"nvvm.mbarrier.try_wait", {"relaxed", "scope"}},
      {"nvvm.redux.sync", {"abs", "kind", "nan"}},
      {"nvvm.shfl.sync", {"kind", "return_value_and_is_valid"}},
      {"nvvm.vote.sync", {"kind"}},
      {"nvvm.wgmma.wait.group.sync.aligned", {"group"}},
      {"rocdl.s.barrier.wait", {"id"}},
      {"rocdl.s.wait.loadcnt", {"count"}},
      {"rocdl.s.waitcnt", {"bitfield"}}};
  StringRef name = attribute.getName();
  // These two are newer, and their defaults mean what the op did before.
  if (op == "gpu.barrier" && name == "scope")
    return isCase(attribute.getValue(), "workgroup");
  if (op == "nvvm.barrier" && name == "aligned")
    return attribute.getValue() ==
           BoolAttr::get(attribute.getName().getContext(), true);
  auto names = known.find(op);
  return name == "operandSegmentSizes" ||
         (names != known.end() && llvm::is_contained(names->second, name));
}

bool smem::hasKnownForm(Operation *op) {
  StringRef name = op->getName().getStringRef();
  // Such an operand is a barrier object, for some of the threads.
  if (name == "gpu.barrier" && op->getNumOperands() != 0)
    return false;
  // With no operands, this op's text needs some attribute, or the parser takes
  // the next line's result for an operand.
  if (name == "nvgpu.device_async_create_group" &&
      op->getPropertiesStorageSize() == 0)
    return true;
  return llvm::all_of(getInherentAttributes(op), [&](NamedAttribute attribute) {
    return isKnownAttribute(name, attribute);
  });
}

void smem::weaken(SmallVectorImpl<AsyncEvent> &events, size_t first) {
  // A wait stays one, since it may end an access that we cannot see.
  for (AsyncEvent &event : llvm::drop_begin(events, first)) {
    bool starts = event.kind == AsyncEvent::Kind::Read ||
                  event.kind == AsyncEvent::Kind::Write;
    event.queue = starts ? "never ended" : "never started";
    if (starts)
      event.key.clear();
  }
}

Sync smem::weaken(Sync sync) {
  if (sync == Sync::Barrier || sync == Sync::Wait)
    return Sync::SignalAndWait;
  return sync == Sync::ProxyFence ? Sync::None : sync;
}

bool smem::waitsInUnknownForm(Operation *op) {
  auto sync = dyn_cast<SyncOpInterface>(op);
  return sync && isWait(sync.getSync()) &&
         llvm::is_contained({"amdgpu", "gpu", "nvgpu", "nvvm", "rocdl"},
                            op->getName().getDialectNamespace()) &&
         !hasKnownForm(op);
}

bool smem::isBlockBarrierByName(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return llvm::is_contained(
             {"amdgpu.lds_barrier", "gpu.barrier", "rocdl.barrier"}, name) ||
         isBarrier0(op) ||
         (isa<NVVM::BarrierOp>(op) && op->getNumOperands() == 0);
}

bool smem::isGpuBarrierFor(Operation *op, StringRef space) {
  if (!op || op->getName().getStringRef() != "gpu.barrier" || !hasKnownForm(op))
    return false;
  for (NamedAttribute attribute : getInherentAttributes(op)) {
    if (attribute.getName() != "address_spaces")
      continue;
    auto fenced = dyn_cast<ArrayAttr>(attribute.getValue());
    return fenced && llvm::any_of(fenced, [&](Attribute each) {
             return isCase(each, space);
           });
  }
  return true;
}

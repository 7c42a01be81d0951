//===- Ops.cpp - Triton's ops, types and attributes, by name --------------===//

#include "Ops.h"

#include "smem/Dialect/OpForms.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

static llvm::StringMap<OpKind> makeKinds() {
  llvm::StringMap<OpKind> kinds;
  auto add = [&](OpKind kind, std::initializer_list<StringRef> names) {
    for (StringRef name : names)
      kinds[name] = kind;
  };
  add(OpKind::Plain,
      {"amdg.buffer_load", "amdg.buffer_store", "amdg.concat",
       "amdg.extract_slice", "amdg.in_thread_transpose", "amdg.upcast_mxfp",
       "amdg.scaled_upcast_fp4", "amdg.scaled_upcast_fp8", "ttg.fp4_to_fp",
       "ttg.global_scratch_alloc", "ttg.warp_return", "ttg.warp_yield",
       "ttng.reinterpret_tensor_descriptor", "ub.poison"});
  add(OpKind::Scratch,
      {kScratchOp, "amdg.buffer_atomic_cas", "amdg.buffer_atomic_rmw",
       "tt.atomic_cas", "tt.atomic_load", "tt.atomic_poll", "tt.atomic_rmw",
       "tt.gather", "tt.histogram", "tt.reduce", "tt.scan",
       "ttg.convert_layout", "ttng.tensormap_create"});
  add(OpKind::InlineAssembly, {"tt.elementwise_inline_asm", "ttg.inline_asm"});
  add(OpKind::ConditionalBarrier, {"amdg.cond_barrier"});

  add(OpKind::Function, {"tt.func"});
  add(OpKind::Call, {"tt.call"});
  add(OpKind::Return, {"tt.return"});
  add(OpKind::Branch, {"cf.br"});
  add(OpKind::ConditionalBranch, {"cf.cond_br"});
  add(OpKind::WarpSpecialize, {"ttg.warp_specialize"});
  add(OpKind::Partitions, {"ttg.warp_specialize.partitions"});
  add(OpKind::Groups, {kGroupsOp});

  add(OpKind::Allocate, {"ttg.local_alloc"});
  add(OpKind::State, {kStateOp});
  add(OpKind::Opaque, {kOpaqueOp});
  add(OpKind::Deallocate, {"ttg.local_dealloc"});
  add(OpKind::Index, {"ttg.memdesc_index"});
  add(OpKind::Subview, {"ttg.memdesc_subslice", "ttng.tmem_subslice"});
  add(OpKind::Rearrange, {"ttg.memdesc_reshape", "ttg.memdesc_trans"});
  add(OpKind::Reinterpret, {"ttg.memdesc_reinterpret"});
  add(OpKind::Select, {"arith.select"});
  // Triton 3.6 misspells the first.
  add(OpKind::Load,
      {"amdg.local_load_packed_tranposed", "amdg.local_load_packed_transposed",
       "ttg.local_gather", "ttg.local_load"});
  add(OpKind::Store, {"ttg.local_store"});
  add(OpKind::Update, {"ttg.local_atomic_scatter_rmw", "ttg.local_scatter"});
  add(OpKind::TensorAllocate, {"ttng.tmem_alloc"});
  add(OpKind::TensorLoad, {"ttng.tmem_load"});
  add(OpKind::TensorStore, {"ttng.tmem_store"});
  add(OpKind::TensorWait, {"ttng.tmem_wait"});

  add(OpKind::Barrier, {"gpu.barrier", "ttg.barrier", "ttg.local_barrier"});
  add(OpKind::ProxyFence, {"ttng.fence_async_shared"});
  add(OpKind::Copy,
      {"amdg.buffer_load_to_local", "ttg.async_copy_global_to_local"});
  add(OpKind::CopyCommit, {"ttg.async_commit_group"});
  add(OpKind::CopyWait, {"amdg.async_wait", "ttg.async_wait"});
  add(OpKind::Wgmma, {"ttng.warp_group_dot"});
  add(OpKind::WgmmaWait, {"ttng.warp_group_dot_wait"});
  add(OpKind::MbarrierInit, {"ttng.init_barrier"});
  add(OpKind::MbarrierInvalidate, {"ttng.inval_barrier"});
  add(OpKind::MbarrierArrive,
      {"ttng.arrive_barrier", "ttng.async_copy_mbarrier_arrive",
       "ttng.barrier_expect"});
  add(OpKind::MbarrierWait, {"ttng.wait_barrier"});
  add(OpKind::TmaLoad,
      {"ttng.async_tma_copy_global_to_local", "ttng.async_tma_gather"});
  add(OpKind::TmaStore, {"ttng.async_tma_copy_local_to_global",
                         "ttng.async_tma_reduce", "ttng.async_tma_scatter"});
  add(OpKind::TmaStoreWait, {"ttng.async_tma_store_wait"});
  add(OpKind::Tcgen05Mma, {"ttng.tc_gen5_mma", "ttng.tc_gen5_mma_scaled"});
  add(OpKind::Tcgen05Copy, {"ttng.tmem_copy"});
  add(OpKind::Tcgen05Commit, {"ttng.tc_gen5_commit"});

  // A library function may read a thread's id.
  add(OpKind::Unknown, {"tt.extern_elementwise"});
  return kinds;
}

/// Triton 3.5 calls AMD's dialect `amdgpu`.
template <typename Table>
static auto findByName(const Table &table, OperationName name) {
  return name.getDialectNamespace() == "amdgpu"
             ? table.find(("amdg." + name.stripDialect()).str())
             : table.find(name.getStringRef());
}

OpKind triton::getKind(OperationName name) {
  static const llvm::StringMap<OpKind> kinds = makeKinds();
  auto found = findByName(kinds, name);
  if (found != kinds.end())
    return found->second;
  // These dialects know nothing of threads or of shared memory.
  return llvm::is_contained({"arith", "math", "tt"}, name.getDialectNamespace())
             ? OpKind::Plain
             : OpKind::Unknown;
}

std::optional<int64_t> triton::getInteger(Operation *op, StringRef name) {
  auto integer = op->getAttrOfType<IntegerAttr>(name);
  if (!integer)
    return std::nullopt;
  if (integer.getType().isInteger(1))
    return integer.getValue().getBoolValue();
  return integer.getValue().trySExtValue();
}

void triton::setI32(Operation *op, StringRef name, int64_t value) {
  op->setDiscardableAttr(
      name, Builder(op).getI32IntegerAttr(static_cast<int32_t>(value)));
}

StringRef triton::getString(Operation *op, StringRef name) {
  auto text = op->getAttrOfType<StringAttr>(name);
  return text ? text.strref() : "";
}

ArrayRef<int32_t> triton::getArray(Operation *op, StringRef name) {
  auto array = op->getAttrOfType<DenseI32ArrayAttr>(name);
  return array ? array.asArrayRef() : ArrayRef<int32_t>();
}

std::optional<int64_t> triton::getConstant(Value value) {
  Operation *op = value.getDefiningOp();
  return isNamed(op, "arith.constant") ? getInteger(op, "value") : std::nullopt;
}

bool triton::contains(Operation *op, OpKind kind) {
  return containsOp(op,
                    [&](Operation *inner) { return getKind(inner) == kind; });
}

Operation *triton::createOp(OpBuilder &builder, Location loc, StringRef name,
                            ValueRange operands, TypeRange results,
                            ArrayRef<NamedAttribute> properties) {
  OperationState state(loc, name, operands, results);
  if (!properties.empty())
    state.propertiesAttr = builder.getDictionaryAttr(properties);
  return builder.create(state);
}

Value triton::createConstant(OpBuilder &builder, Location loc,
                             TypedAttr value) {
  return createOp(builder, loc, "arith.constant", {}, value.getType(),
                  {{"value", value}})
      ->getResult(0);
}

bool triton::hasUnknownAttribute(Operation *op) {
  static const llvm::StringMap<SmallVector<StringRef, 2>> known = {
      {"amdg.async_wait", {"num_inst"}},
      {"ttg.async_commit_group", {}},
      {"ttg.async_wait", {"num"}},
      {"ttg.barrier", {"addrSpace"}},
      {"ttg.local_barrier", {}},
      {"ttng.async_tma_store_wait", {"pendings", "read_only"}},
      {"ttng.fence_async_shared", {"bCluster"}},
      {"ttng.inval_barrier", {}},
      {"ttng.tc_gen5_commit", {"operandSegmentSizes", "two_ctas"}},
      {"ttng.tmem_wait", {"kind"}},
      {"ttng.wait_barrier", {"operandSegmentSizes"}},
      {"ttng.warp_group_dot_wait", {"pendings", "warpGroupLocal"}}};
  auto names = findByName(known, op->getName());
  return names != known.end() &&
         llvm::any_of(getInherentAttributes(op), [&](NamedAttribute each) {
           // Warp specialisation puts this one on any op.
           return each.getName() != "async_task_id" &&
                  !llvm::is_contained(names->second, each.getName().strref());
         });
}

bool triton::isSharedBarrier(Operation *op) {
  if (getKind(op) != OpKind::Barrier || op->getNumOperands() != 0 ||
      hasUnknownAttribute(op))
    return false;
  if (isNamed(op, "ttg.barrier"))
    return (getInteger(op, "addrSpace").value_or(0) & kLocalAddressSpace) != 0;
  return !isNamed(op, "gpu.barrier") || isGpuBarrierFor(op, "workgroup");
}

/// Such a load is how a kernel watches memory that other blocks write.
static bool bypassesCache(Operation *op) {
  constexpr int64_t kCg = 3;
  constexpr int64_t kCv = 7;
  auto policy = op->getAttrOfType<OpaqueAttr>("cachePolicy");
  StringRef text = policy ? policy.getAttrData() : "";
  return getInteger(op, "isVolatile") == 1 || getInteger(op, "cache") == kCg ||
         getInteger(op, "cache") == kCv || text.contains("= cg") ||
         text.contains("= cv");
}

/// Each thread combines the same values, but in an order of its own.
static bool dependsOnOrder(Operation *reduce) {
  auto isSymmetric = [](Operation &op) {
    if (!op.getNextNode())
      return llvm::none_of(op.getOperands(), llvm::IsaPred<BlockArgument>);
    return llvm::any_of(
        ArrayRef<StringRef>{"arith.add", "arith.and", "arith.max", "arith.min",
                            "arith.mul", "arith.or", "arith.xor"},
        [&](StringRef stem) {
          return op.getName().getStringRef().starts_with(stem);
        });
  };
  return llvm::any_of(reduce->getRegions(), [&](Region &region) {
    return !llvm::all_of(region.getOps(), isSymmetric);
  });
}

/// A Triton program describes a whole block, so its threads differ only by ops
/// that reach below the language, or that see what other blocks are changing.
bool triton::mayVaryByThread(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (name == "tt.reduce" && dependsOnOrder(op))
    return true;
  // With scratch, one thread makes the access and tells the others.
  if (name.contains("atomic") && !op->hasAttr(kAllocationOffset) &&
      llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
    return true;
  return llvm::is_contained({OpKind::Unknown, OpKind::InlineAssembly},
                            getKind(op)) ||
         bypassesCache(op) || op->hasAttr(kVariesAttr);
}

SmallVector<ValueRange> triton::getOperandGroups(Operation *op) {
  SmallVector<ValueRange> groups;
  ValueRange rest = op->getOperands();
  for (int32_t size : getArray(op, "operandSegmentSizes")) {
    if (static_cast<size_t>(size) > rest.size())
      return {};
    groups.push_back(rest.take_front(size));
    rest = rest.drop_front(size);
  }
  if (!rest.empty())
    groups.clear();
  return groups;
}

ValueRange triton::getCaptures(Operation *warpSpecialize) {
  return warpSpecialize->getNumOperands() != 0
             ? warpSpecialize->getOperands()
             : warpSpecialize->getRegion(1).front().front().getOperands();
}

Operation *triton::getPartitions(Operation *warpSpecialize) {
  auto hasOps = [](Region &region) {
    return !region.empty() && !region.front().empty();
  };
  if (warpSpecialize->getNumRegions() != 2 ||
      warpSpecialize->getNumSuccessors() != 0 ||
      !llvm::all_of(warpSpecialize->getRegions(), hasOps) ||
      !llvm::hasSingleElement(warpSpecialize->getRegion(1).getOps()))
    return nullptr;
  Operation *partitions = &warpSpecialize->getRegion(1).front().front();
  ValueRange captures = getCaptures(warpSpecialize);
  auto isOutside = [&](Value value) {
    return !warpSpecialize->isAncestor(value.getParentRegion()->getParentOp());
  };
  bool isWellFormed =
      getKind(partitions) == OpKind::Partitions &&
      partitions->getNumResults() == 0 && llvm::all_of(captures, isOutside) &&
      warpSpecialize->getRegion(1).getNumArguments() == 0 &&
      llvm::all_of(partitions->getRegions(), [&](Region &region) {
        return hasOps(region) && region.getNumArguments() == captures.size();
      });
  return isWellFormed ? partitions : nullptr;
}

/// What follows `!ttg.memdesc<`; empty for any other type.
static StringRef getDescriptorText(Type type) {
  auto opaque = dyn_cast<OpaqueType>(type);
  StringRef text = opaque && opaque.getDialectNamespace() == "ttg"
                       ? opaque.getTypeData()
                       : "";
  return text.consume_front("memdesc<") ? text : "";
}

bool triton::isMemDesc(Type type) { return !getDescriptorText(type).empty(); }

StringRef triton::getShapeText(Type descriptor) {
  return getDescriptorText(descriptor).split(',').first;
}

StringRef triton::getLayoutName(Type descriptor) {
  return getDescriptorText(descriptor).split(", #ttg.").second.split('<').first;
}

Type triton::replaceElementType(Type descriptor, Type element) {
  std::string text;
  llvm::raw_string_ostream(text)
      << "memdesc<" << getShapeText(descriptor).rsplit('x').first << "x"
      << element << "," << getDescriptorText(descriptor).split(',').second;
  return OpaqueType::get(cast<OpaqueType>(descriptor).getDialectNamespace(),
                         text);
}

int64_t triton::getDataBytes(Type type) {
  if (isMemDesc(type))
    type = parseType(("tensor<" + getShapeText(type) + ">").str(),
                     type.getContext());
  auto tensor = dyn_cast_if_present<RankedTensorType>(type);
  if (!tensor || !tensor.getElementType().isIntOrFloat())
    return 0;
  return tensor.getNumElements() *
         llvm::divideCeil(tensor.getElementTypeBitWidth(), 8);
}

static std::optional<int64_t> readNumber(StringRef text) {
  int64_t number = 0;
  if (text.consumeInteger(10, number))
    return std::nullopt;
  return number;
}

std::optional<int64_t> triton::getLeadingExtent(Type descriptor) {
  return readNumber(getDescriptorText(descriptor));
}

bool triton::mayUsePadding(Value buffer) {
  StringRef text = getDescriptorText(buffer.getType());
  // In tensor memory, narrow elements may have a column each.
  if (!text.contains("padded_shared") && !text.contains("unpacked = true") &&
      !text.contains("fp4Padded = true") &&
      readNumber(text.split("colStride = ").second).value_or(1) == 1)
    return false;
  return contains(buffer.getDefiningOp()->getParentOfType<ModuleOp>(),
                  OpKind::Reinterpret);
}

/// An index into one slot can only be 0.
Value triton::getWholeBuffer(Value view) {
  constexpr unsigned kMaxViews = 16;
  for (unsigned step = 0; step < kMaxViews; ++step) {
    Operation *op = view.getDefiningOp();
    if (op && isAllocation(getKind(op)))
      return view;
    if (!op || op->getNumOperands() == 0)
      break;
    view = op->getOperand(0);
    if (getKind(op) != OpKind::Rearrange &&
        (getKind(op) != OpKind::Index || getLeadingExtent(view.getType()) != 1))
      break;
  }
  return nullptr;
}

std::optional<int64_t> triton::getLayoutAlignment(Type descriptor) {
  StringRef layout = getLayoutName(descriptor);
  if (llvm::is_contained(
          {"amd_rotating_shared", "padded_shared", "swizzled_shared"}, layout))
    return 16;
  if (layout != "nvmma_shared")
    return std::nullopt;
  // A swizzle repeats after eight rows, and TMA needs 128 bytes without one.
  auto row = readNumber(
      getDescriptorText(descriptor).split("swizzlingByteWidth = ").second);
  if (!row || !llvm::is_contained({0, 32, 64, 128}, *row))
    return std::nullopt;
  return std::max<int64_t>(*row * 8, 128);
}

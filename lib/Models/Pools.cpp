//===- Pools.cpp - Memory that its author has carved into views -----------===//

#include "smem/Models/Pools.h"

#include "Intervals.h"
#include "smem/Dialect/Attributes.h"
#include "smem/Dialect/SmemDialect.h"
#include "smem/Models/Spaces.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace smem;

/// No GPU has more shared memory. A higher bound on a view that is not constant
/// comes from an integer's type, and says nothing about the program.
static constexpr int64_t kMaxVaryingReach = int64_t(1) << 19;

namespace {

/// A view starts at a byte in `shift`, and has at most `size` bytes.
struct ViewBounds {
  ValueInterval shift;
  int64_t size;

  int64_t getEnd() const { return shift.high + size; }
};

class PoolReader {
public:
  PoolReader(Model &model, Pool &pool)
      : model(model), pool(pool), intervals(model.getBlockSize(pool.function)) {
  }

  /// `alignment` is what the pool's start is declared to have.
  void read(int64_t alignment, int64_t capacity) {
    std::multimap<int64_t, PoolPiece> views;
    for (Value name : pool.names)
      for (Operation *user : name.getUsers())
        if (std::optional<PoolPiece> view = readUser(user, alignment, capacity))
          views.emplace(view->begin, *view);
    for (PoolPiece &view : llvm::make_second_range(views)) {
      if (pool.pieces.empty() || pool.pieces.back().end <= view.begin) {
        pool.pieces.push_back(std::move(view));
        continue;
      }
      PoolPiece &piece = pool.pieces.back();
      piece.end = std::max(piece.end, view.end);
      piece.alignment = std::max(piece.alignment, view.alignment);
      piece.views.append(view.views);
    }
    for (PoolPiece &piece : pool.pieces)
      piece.begin -= piece.begin % piece.alignment;
  }

  void refuse(Operation *op, StringRef reason) {
    if (!pool.obstacle) {
      pool.obstacle = op;
      pool.reason = reason;
    }
  }

private:
  std::optional<PoolPiece> readUser(Operation *user, int64_t alignment,
                                    int64_t capacity) {
    if (isa<memref::DeallocOp, DeallocOp>(user) &&
        isa_and_present<memref::AllocOp, smem::AllocOp>(
            pool.names.front().getDefiningOp()))
      return std::nullopt;
    if (pool.isDynamic && isa<memref::AssumeAlignmentOp>(user))
      return std::nullopt;
    if (!isa<memref::ViewOp, memref::ReinterpretCastOp>(user)) {
      refuse(user, "uses it directly, and not through a view");
      return std::nullopt;
    }
    std::optional<ViewBounds> bounds = getBounds(user);
    if (!bounds || bounds->getEnd() > capacity) {
      refuse(user, "may reach any of its bytes");
      return std::nullopt;
    }
    if (model.getFunctionOf(user) != pool.function)
      refuse(user, "takes a view of it in another function");
    auto type = cast<MemRefType>(user->getResult(0).getType());
    if (type.hasStaticShape() &&
        user->getBlock() == &pool.function->getRegion(0).front())
      pool.leastBytes =
          std::max(pool.leastBytes, bounds->shift.low + bounds->size);
    // The author may count on any alignment that the view has now.
    auto kept = static_cast<int64_t>(llvm::MinAlign(
        alignment, bounds->shift.isPoint() ? bounds->shift.low : 0));
    return PoolPiece{bounds->shift.low,
                     bounds->getEnd(),
                     std::max(kept, followAliases(user->getResult(0))),
                     {user}};
  }

  /// Nothing for a view of no bytes, which can only stand for others.
  std::optional<ViewBounds> getBounds(Operation *op) {
    auto type = cast<MemRefType>(op->getResult(0).getType());
    std::optional<ElementLayout> element =
        getElementLayout(type.getElementType(), op);
    if (!element || llvm::is_contained(type.getShape(), 0))
      return std::nullopt;
    ValueInterval shift{0, 0};
    uint64_t elements = 1;
    if (auto view = dyn_cast<memref::ViewOp>(op)) {
      shift = intervals.get(view.getByteShift());
      for (int64_t extent : type.getShape())
        if (ShapedType::isStatic(extent))
          elements = llvm::SaturatingMultiply<uint64_t>(elements, extent);
      for (Value size : view.getSizes())
        elements = llvm::SaturatingMultiply<uint64_t>(
            elements, std::max<int64_t>(intervals.get(size).high, 0));
    } else {
      auto recast = cast<memref::ReinterpretCastOp>(op);
      // A dynamic entry is stored as a negative number.
      auto isNegative = [](int64_t entry) { return entry < 0; };
      if (llvm::any_of(llvm::concat<const int64_t>(recast.getStaticOffsets(),
                                                   recast.getStaticSizes(),
                                                   recast.getStaticStrides()),
                       isNegative))
        return std::nullopt;
      elements += recast.getStaticOffsets().front();
      for (auto [extent, stride] :
           llvm::zip(recast.getStaticSizes(), recast.getStaticStrides()))
        elements =
            llvm::SaturatingMultiplyAdd<uint64_t>(extent - 1, stride, elements);
    }
    uint64_t size = llvm::SaturatingMultiply<uint64_t>(elements, element->size);
    uint64_t limit =
        shift.isPoint() && type.hasStaticShape() ? kMaxBytes : kMaxVaryingReach;
    if (size == 0 || shift.low < 0 ||
        llvm::SaturatingAdd<uint64_t>(shift.high, size) > limit)
      return std::nullopt;
    return ViewBounds{shift, static_cast<int64_t>(size)};
  }

  /// Whether the result of `op` may have bytes that its source lacks.
  bool mayWiden(Operation *op) {
    auto view = dyn_cast<memref::ViewOp>(op);
    if (!view)
      return isa<memref::ReinterpretCastOp>(op);
    MemRefType source = view.getSource().getType();
    std::optional<ViewBounds> bounds = getBounds(op);
    return !bounds || !source.hasStaticShape() ||
           bounds->getEnd() > source.getNumElements();
  }

  /// Checks that whatever is made of `view` stays within it. Returns the
  /// strictest alignment that any user needs.
  int64_t followAliases(Value view) {
    int64_t alignment = 1;
    llvm::SetVector<Value> aliases;
    aliases.insert(view);
    for (size_t next = 0; next < aliases.size() && !pool.obstacle; ++next) {
      Value alias = aliases[next];
      for (Operation *user : alias.getUsers()) {
        OpEffects effects = model.getEffects(user);
        if (StringRef why = explainLoss(user, alias, effects); !why.empty())
          refuse(user, why);
        aliases.insert_range(getAliases(user, alias, effects));
        for (const Alignment &need : effects.alignments)
          if (need.value == alias)
            alignment = std::max(alignment, need.bytes);
      }
    }
    return alignment;
  }

  /// Why the bytes that `user` reaches through `alias` are not known.
  StringRef explainLoss(Operation *user, Value alias,
                        const OpEffects &effects) {
    if (mayWiden(user))
      return "may reach beyond a view of it";
    if (effects.isAssumed || model.isUnknown(user) || model.isLaunch(user) ||
        model.isReturn(user) ||
        (isa<CallOpInterface>(user) && !model.getCall(user)))
      return "gives a view of it to code that is not followed";
    for (const BufferEffect &effect : effects.effects) {
      if (effect.value != alias)
        continue;
      if (effect.kind == BufferEffect::Kind::Escape)
        return "lets the address of a view escape";
      if (effect.kind == BufferEffect::Kind::Expose)
        return "lets other blocks reach a view of it";
      if (effect.kind == BufferEffect::Kind::Free)
        return "frees it through a view";
    }
    return "";
  }

  /// The values that `user` makes of `source`, or passes it to.
  SmallVector<Value> getAliases(Operation *user, Value source,
                                const OpEffects &effects) {
    SmallVector<Value> aliases;
    for (const BufferEffect &effect : effects.effects)
      if (effect.kind == BufferEffect::Kind::Alias && effect.source == source)
        aliases.push_back(effect.value);
    if (std::optional<Call> call = model.getCall(user))
      for (auto [argument, parameter] :
           llvm::zip(call->arguments, model.getParameters(call->callee)))
        if (argument == source)
          aliases.push_back(parameter);
    SmallVector<Jump, 2> jumps;
    if (user->getNumRegions() != 0 && !model.isFunction(user))
      jumps = model.getEntries(user);
    if (user == &user->getBlock()->back())
      jumps.append(model.getExits(*user->getBlock()));
    for (const Jump &jump : jumps)
      for (auto [from, to] : jump.flows)
        if (from == source)
          aliases.push_back(to);
    return aliases;
  }

  Model &model;
  Pool &pool;
  ValueIntervals intervals;
};

} // namespace

//===--- Dynamic shared memory --------------------------------------------===//

MutableOperandRange smem::getDynamicBytes(Operation *launch) {
  auto own = dyn_cast<gpu::LaunchOp>(launch);
  return own ? own.getDynamicSharedMemorySizeMutable()
             : cast<gpu::LaunchFuncOp>(launch)
                   .getDynamicSharedMemorySizeMutable();
}

bool smem::readsDynamicSize(Operation *op) {
  StringRef text = getAssemblyOrIntrinsic(op).value_or("");
  return isa<NVVM::DynamicSmemSize>(op) || text.contains("dynamic_smem_size");
}

Operation *smem::getDynamicGlobalInAssembly(Operation *op) {
  SmallVector<StringRef> words;
  llvm::SplitString(getInlineAssembly(op).value_or(""), words,
                    " \t\n,;+-[](){}@");
  for (StringRef word : words) {
    Operation *symbol = SymbolTable::lookupSymbolIn(
        op->getParentWithTrait<OpTrait::SymbolTable>(), word);
    auto own = dyn_cast_if_present<memref::GlobalOp>(symbol);
    auto raw = dyn_cast_if_present<LLVM::GlobalOp>(symbol);
    auto array = raw ? dyn_cast<LLVM::LLVMArrayType>(raw.getType()) : nullptr;
    if ((own && isWorkgroupSpace(own.getType().getMemorySpace()) &&
         own.getType().getNumElements() == 0) ||
        (array && raw.getAddrSpace() == 3 && array.getNumElements() == 0))
      return symbol;
  }
  return nullptr;
}

std::optional<Pool> smem::findDynamicPool(Model &model,
                                          Surroundings &surroundings,
                                          Operation *root) {
  Pool pool{root, /*isDynamic=*/true};
  PoolReader reader(model, pool);
  Linkage &linkage = surroundings.getLinkage();
  int64_t alignment = kDefaultBufferAlignment;
  for (Operation *function : linkage.getReached(root)) {
    if (Operation *call = linkage.get(function).outsideCall)
      reader.refuse(call, "calls code that may take it too");
    walkOwnOps(model, function, [&](Operation *op) {
      if (readsDynamicSize(op))
        reader.refuse(op, "reads its size");
      if (getDynamicGlobalInAssembly(op) ||
          getInlineAssembly(op).value_or("").contains(".extern"))
        reader.refuse(op, "may name it in assembly");
      if (!surroundings.takesDynamicMemory(op))
        return;
      pool.names.push_back(op->getResult(0));
      if (function != root || !model.isKernel(root))
        reader.refuse(op, "takes it outside a kernel");
      if (auto global =
              dyn_cast_if_present<memref::GlobalOp>(linkage.getAddressed(op)))
        alignment = std::max<int64_t>(
            alignment,
            std::min<uint64_t>(global.getAlignment().value_or(1), kMaxBytes));
    });
  }
  if (pool.names.empty())
    return std::nullopt;
  for (size_t next = 0; next < pool.names.size(); ++next) {
    for (Operation *user : pool.names[next].getUsers()) {
      if (auto assumed = dyn_cast<memref::AssumeAlignmentOp>(user)) {
        pool.names.push_back(assumed);
        alignment = std::max<int64_t>(alignment, assumed.getAlignment());
      }
    }
  }
  if (isa<gpu::LaunchOp>(root))
    walkOwnOps(model, root, [&](Operation *op) {
      auto isFromHost = [&](Value operand) {
        Operation *source = stripViews(operand).getDefiningOp();
        return source && !root->isAncestor(source) &&
               surroundings.takesDynamicMemory(source);
      };
      if (llvm::any_of(op->getOperands(), isFromHost))
        reader.refuse(op, "gets it from outside the launch");
    });
  reader.read(alignment, kMaxBytes);
  return pool;
}

//===--- Buffers of bytes -------------------------------------------------===//

/// The site of `bytes`, if other buffers can take its place in `function`.
static std::optional<Site> getReplaceableSite(Model &model, Value bytes,
                                              Operation *function) {
  Operation *op = bytes.getDefiningOp();
  Operation *global = op ? model.getReferencedGlobal(op) : nullptr;
  // In a callee, these two keep their contents from one call to the next.
  if ((global || !op) && !model.isKernel(function))
    return std::nullopt;
  if (op && !global &&
      (!isa<memref::AllocOp, memref::AllocaOp, smem::AllocOp>(op) ||
       op->hasAttr(kCarvedAttr)))
    return std::nullopt;
  // A launch has the sites of the allocations that it captures.
  Operation *owner = op && function->isAncestor(op) ? op : function;
  SmallVector<Site> sites;
  if (failed(model.getSites(global ? global : owner, sites)))
    return std::nullopt;
  for (const Site &site : sites)
    if ((global || site.value == bytes) && !site.pinnedOffset)
      return site;
  return std::nullopt;
}

SmallVector<Pool, 0> smem::findStaticPools(Model &model, Operation *function) {
  llvm::MapVector<const void *, SmallVector<Value>> sources;
  walkOwnOps(model, function, [&](Operation *op) {
    auto view = dyn_cast<memref::ViewOp>(op);
    if (!view || !model.isPlanned(view.getType()) ||
        !view.getSource().getType().hasStaticShape())
      return;
    Value source = view.getSource();
    Operation *use = source.getDefiningOp();
    const void *global = use ? model.getReferencedGlobal(use) : nullptr;
    sources[global ? global : source.getAsOpaquePointer()].push_back(source);
  });

  SmallVector<Pool, 0> pools;
  for (ArrayRef<Value> viewed : llvm::make_second_range(sources)) {
    std::optional<Site> site =
        viewed.size() < 2 ? std::nullopt
                          : getReplaceableSite(model, viewed[0], function);
    if (!site)
      continue;
    Pool &pool = pools.emplace_back(Pool{function});
    PoolReader reader(model, pool);
    if (site->kind != Site::Kind::Global)
      pool.names.push_back(viewed[0]);
    else
      walkSymbolTable(site->op->getParentOp(), [&](Operation *op) {
        if (model.getReferencedGlobal(op) != site->op)
          return;
        pool.names.push_back(op->getResult(0));
        if (model.getFunctionOf(op) != function)
          reader.refuse(op, "takes it in another function");
      });
    reader.read(site->alignment, site->size);
  }
  return pools;
}

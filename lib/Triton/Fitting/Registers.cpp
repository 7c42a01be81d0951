//===- Registers.cpp - Estimate what a thread spills ----------------------===//
//
// Only the assembler knows, and it takes most of a compile. But it cannot move
// a load from shared memory across a barrier. So this adds up the tensors that
// are live wherever Triton will put one, and at each dot, apart from operands
// that can be loaded piece by piece as it goes.
//
//===----------------------------------------------------------------------===//

#include "../Hardware.h"
#include "../Ops.h"

#include "smem/Triton/Fitting.h"

using namespace mlir;
using namespace smem;
using namespace smem::triton;

static constexpr int64_t kRegisterBytes = 4;
/// For addresses, indices, and the pieces that an instruction works on.
static constexpr int64_t kOtherRegisters = 48;

/// The text of the list `name = [...]` within a layout, without its brackets.
static StringRef findList(StringRef layout, StringRef name) {
  StringRef rest = layout.split((name + " = [").str()).second;
  return rest.starts_with("[") ? rest.split("]]").first : rest.split(']').first;
}

/// 1 if the list lacks it.
static int64_t getEntryFromEnd(StringRef list, unsigned position) {
  auto entries = llvm::to_vector(llvm::split(list, ", "));
  int64_t entry = 1;
  if (position < entries.size())
    llvm::to_integer(entries.rbegin()[position], entry);
  return entry;
}

/// How many threads hold each element of a dot's operand: those that share a
/// row of the result all need that row of the left operand.
static int64_t getOperandCopies(StringRef layout) {
  unsigned across = layout.contains("opIdx = 0") ? 0 : 1;
  int64_t copies = getEntryFromEnd(findList(layout, "warpsPerCTA"), across) *
                   getEntryFromEnd(findList(layout, "threadsPerWarp"), across);
  for (StringRef basis : llvm::split(findList(layout, "warp"), "], "))
    if (!basis.empty() && getEntryFromEnd(basis.ltrim('['), across) != 0)
      copies *= 2;
  // Both halves of such a wave hold the operands.
  return layout.contains("amd_wmma<{version = 1") ? 2 * copies : copies;
}

static int64_t getBytesPerThread(RankedTensorType type, int64_t threads) {
  auto encoding = dyn_cast_if_present<OpaqueAttr>(type.getEncoding());
  StringRef layout = encoding ? encoding.getAttrData() : "";
  int64_t bytes = getDataBytes(type);
  if (layout.starts_with("linear<"))
    return (bytes / type.getNumElements())
           << findList(layout, "register").count('[');
  if (layout.starts_with("dot_op<"))
    bytes *= getOperandCopies(layout);
  return bytes / threads;
}

/// Indices, masks and repeated values are cheap to compute again.
static int64_t getRegisterBytes(Value value, int64_t threads) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  Operation *op = value.getDefiningOp();
  bool isData = type &&
                !isNamed(op, "arith.constant", "tt.splat", "tt.broadcast") &&
                (isa<FloatType>(type.getElementType()) ||
                 isNamed(op, "tt.load", "ttg.local_load", "tt.dot"));
  return isData ? getBytesPerThread(type, threads) : 0;
}

static bool needsBarrier(Operation *op) {
  return llvm::is_contained({OpKind::Allocate, OpKind::Store, OpKind::Scratch,
                             OpKind::Copy, OpKind::CopyWait, OpKind::TmaLoad},
                            getKind(op));
}

static int64_t getPeakBytes(ModuleOp module, int64_t threads) {
  // The ops in a region come before the op that has it.
  SmallVector<Operation *> ops;
  DenseMap<Operation *, size_t> times;
  DenseMap<Block *, size_t> starts;
  module.walk([&](Operation *op) {
    for (Operation *outer = op; outer->getBlock(); outer = outer->getParentOp())
      starts.try_emplace(outer->getBlock(), ops.size());
    times[ops.emplace_back(op)] = ops.size();
  });

  std::vector<int64_t> changes(ops.size() + 2);
  auto add = [&](Value value, size_t start) {
    int64_t bytes = getRegisterBytes(value, threads);
    if (bytes == 0)
      return;
    size_t end = start;
    for (Operation *user : value.getUsers()) {
      end = std::max(end, times.lookup(user));
      for (; user->getParentRegion() != value.getParentRegion();
           user = user->getParentOp())
        if (isNamed(user->getParentOp(), "scf.for", "scf.while"))
          end = std::max(end, times.lookup(user->getParentOp()));
    }
    changes[start] += bytes;
    changes[end] -= bytes;
  };
  for (Operation *op : ops)
    for (Value result : op->getResults())
      add(result, times.lookup(op));
  for (auto [block, start] : starts)
    for (Value argument : block->getArguments())
      add(argument, start);

  int64_t live = changes[0];
  int64_t peak = 0;
  size_t lastBarrier = 0;
  for (Operation *op : ops) {
    if (isNamed(op, "tt.dot")) {
      int64_t held = live;
      for (Value operand : op->getOperands().take_front(2))
        if (times.lookup(operand.getDefiningOp()) > lastBarrier)
          held -= getRegisterBytes(operand, threads);
      peak = std::max(peak, held);
    }
    live += changes[times.lookup(op)];
    if (needsBarrier(op)) {
      peak = std::max(peak, live);
      lastBarrier = times.lookup(op);
    }
  }
  return peak;
}

int64_t triton::estimateSpill(ModuleOp module) {
  Hardware hardware = Hardware::read(module, {});
  const Target *known = hardware.options.target;
  const Target &target = known ? *known : *lookupTarget("sm_80");
  int64_t threads = hardware.threads.value_or(target.warpSize);
  const RegisterFile &file = target.registers;
  int64_t warpsPerPartition =
      llvm::divideCeil(threads, target.warpSize * file.partitions);
  int64_t registers = std::min(
      {file.maxPerThread, file.registersPerPartition / warpsPerPartition,
       getInteger(module, "ttg.maxnreg").value_or(file.maxPerThread)});
  return std::max<int64_t>(getPeakBytes(module, threads) -
                               (registers - kOtherRegisters) * kRegisterBytes,
                           0);
}

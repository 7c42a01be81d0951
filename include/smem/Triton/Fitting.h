//===- Fitting.h - Changes that make a Triton kernel smaller ----*- C++ -*-===//
//
// The levers of docs/triton.md. Each changes a module, parsed with stand-in
// dialects, at one point of Triton's pipeline. None knows what it saves: the
// search in mlir_smem.triton has the real allocation measure that.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_TRITON_FITTING_H
#define SMEM_TRITON_FITTING_H

#include "smem/Dialect/Names.h"

#include "mlir/IR/BuiltinOps.h"

#include <set>
#include <vector>

namespace smem::triton {

//===--- On TTIR ----------------------------------------------------------===//

/// The most stages that a `tl.range` asks for; 0 if none does.
int64_t getLoopStages(mlir::ModuleOp module);
void limitLoopStages(mlir::ModuleOp module, int64_t stages);

/// Replaces each store through a descriptor that the kernel makes by two, for
/// the halves of its last dimension. Returns whether there was any.
bool halveDescriptorStores(mlir::ModuleOp module);

/// Asks Triton's pipeliner for one slot for each accumulator in tensor memory.
/// Returns whether any loop had not asked for that.
bool forbidAccumulatorSlots(mlir::ModuleOp module);

//===--- Around Triton's move of left operands to tensor memory -----------===//

/// The left operand of a tcgen05 multiply.
struct LeftOperand {
  Operation *multiply;
  /// Of the parameter that it is loaded from, or else of its variable.
  StringRef name;
  int64_t bytes;
  bool isInTensorMemory;
};

/// One for each multiply, in the order of the text.
std::vector<LeftOperand> findLeftOperands(mlir::ModuleOp module);

/// Hides from that pass where the left operand of `multiply` comes from, so
/// that it stays in shared memory.
void hideLeftOperand(Operation *multiply);
/// Undoes that, once the pass has run.
void revealLeftOperands(mlir::ModuleOp module);

//===--- Just before Triton schedules loops -------------------------------===//

/// A load from global memory in the body of a loop.
struct LoopLoad {
  Operation *op;
  /// Of the parameter that it loads from.
  StringRef name;
  int64_t bytes;
  /// How many iterations ahead NVIDIA's pipeliner is to start it.
  int64_t latency;
};

/// In the order of the text. Leaves out those of specialized loops, which take
/// one depth for all their loads.
std::vector<LoopLoad> findLoopLoads(mlir::ModuleOp module);

void setLatency(Operation *load, int64_t latency);

/// Keeps the pipeliner of either vendor from starting `load` early. Fails where
/// that is not known to be safe.
LogicalResult leaveUnpipelined(Operation *load);

//===--- On finished TTGIR ------------------------------------------------===//

/// A tile is a `local_alloc` that starts with a value, and that only
/// `local_load`s read. So it is a way to change the layout of that value.
enum class TileRewrite {
  /// Store the value before it is widened, and widen what is loaded.
  WidenLate,
  /// Store it just before the first load.
  Sink,
  /// Load it just after the store, and keep the result in registers.
  HoistLoads,
  /// Store it anew before each load, also within a loop.
  StoreForEachLoad,
  /// Use `convert_layout`, which may pass through its scratch in rounds.
  Convert,
};

/// All `local_alloc`s, tiles or not, in the order of the text.
SmallVector<Operation *> findAllocations(mlir::ModuleOp module);

/// A key that rewrites leave as it is, and that the copies of a tile in a
/// peeled loop share.
std::string identifyTile(Operation *allocation);

/// An empty key stands for all. Returns false, and changes nothing, if there is
/// nothing to do.
bool rewriteTiles(mlir::ModuleOp module, StringRef key, TileRewrite rewrite);

/// Proves that two modules differ only in how values pass through tiles.
/// Otherwise reports the first other difference.
LogicalResult checkSameButForTiles(mlir::ModuleOp before, mlir::ModuleOp after);

/// The bytes of the buffers that pipelined loads fill.
int64_t getBytesInFlight(mlir::ModuleOp module);

/// The bytes for each thread that are likely to find no register.
int64_t estimateSpill(mlir::ModuleOp module);

/// The layouts that decide in which order floating-point values are combined.
/// Two schedules of one kernel round alike if these are equal.
std::set<std::string> describeRounding(mlir::ModuleOp module);

} // namespace smem::triton

#endif // SMEM_TRITON_FITTING_H

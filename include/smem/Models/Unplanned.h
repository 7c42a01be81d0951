//===- Unplanned.h - Shared memory beside the arena -------------*- C++ -*-===//
//
// A block's shared memory has a static part, whose objects the assembler puts
// in any order, and then a part that the launch sizes:
//
//   static arena:   | static objects, arena | pad | own dynamic memory
//   dynamic arena:  | static objects | pad | arena | pad | own dynamic memory
//
// ptxas pads the static part of every kernel in a module to the strictest
// alignment of any dynamic memory there. So that alignment is the module's.
//
//===----------------------------------------------------------------------===//

#ifndef SMEM_MODELS_UNPLANNED_H
#define SMEM_MODELS_UNPLANNED_H

#include "smem/Models/Linkage.h"
#include "smem/Models/Sizes.h"
#include "smem/Target/Target.h"

namespace smem {

/// For AMD, LLVM aligns each object as the widest access that it can hold, up
/// to this.
inline constexpr int64_t kMinGlobalAlignment = 16;

struct UnplannedMemory {
  Operation *op;
  int64_t bytes;
};

/// All the shared memory of one root.
struct MemoryLayout {
  /// The scratch that stock lowering adds, globals that we do not place, and
  /// the largest bounded size that a launch asks for.
  SmallVector<UnplannedMemory, 0> unplanned;
  /// The most that alignment can add.
  int64_t padding = 0;
  /// The arena and both of the above.
  int64_t bytes = 0;
  int64_t staticBytes = 0;
  /// The smallest of all targets. Nothing without one.
  std::optional<int64_t> staticLimit;
  /// Whether the arena is in the dynamic part, and its bytes with its padding.
  bool isDynamic = false;
  int64_t arenaBytes = 0;
  /// Why the arena stays static, though it may be too large for that.
  StringRef whyStatic;
  /// Whether it is too large to be static, in a kernel of a `gpu.module` that
  /// only a launcher outside the module starts, or that must stay static.
  bool needsLauncher = false;

  /// The bytes that are needed and the limit on them: those of the static part
  /// if that is too large, and else of the whole.
  std::pair<int64_t, int64_t> compareWith(int64_t limit) const {
    if (bytes <= limit && staticBytes > staticLimit.value_or(staticBytes))
      return {staticBytes, *staticLimit};
    return {bytes, limit};
  }
  bool fits(int64_t limit) const {
    auto [needed, allowed] = compareWith(limit);
    return needed <= allowed;
  }
};

/// Whether the parts of an arena stay within the bytes of its `MemoryLayout`.
enum class PartsFit {
  Never,
  /// In the order that the back ends choose. In any other order they still stay
  /// within the limits.
  InKnownOrder,
  InAnyOrder,
};

/// Knows what lies around the arenas of a module. It caches, so it holds while
/// the IR stays as it is, apart from the attributes of a plan.
class Surroundings {
public:
  explicit Surroundings(Model &model) : model(model), linkage(model) {}

  /// `target`, which may be null, applies beside those of the `gpu.module`.
  MemoryLayout layOut(Operation *root, int64_t arenaBytes,
                      const Target *target);

  /// How a static arena fits if it is declared as `parts`, whose sizes add up
  /// to its own.
  PartsFit fitParts(Operation *root, ArrayRef<ElementLayout> parts,
                    const Target *target, std::optional<int64_t> limit);

  /// Whether the result of `op` is the start of the dynamic shared memory.
  bool takesDynamicMemory(Operation *op);

  /// Reports why the arena of `root` may not be dynamic, in a pass on `top`.
  LogicalResult checkDynamicArena(Operation *root, Operation *top);
  /// Whether `root` may get more dynamic memory than its layout counts.
  bool hasUnboundedDynamicMemory(Operation *root);

  /// What any user in the module of `op` may need of an unplanned global, and
  /// of the dynamic memory.
  int64_t getGlobalAlignment(Operation *op);
  int64_t getDynamicAlignment(Operation *op);

  Linkage &getLinkage() { return linkage; }

private:
  struct Object {
    UnplannedMemory memory;
    int64_t alignment;
  };
  struct Uses {
    SmallVector<Object, 0> objects;
    bool takesDynamicMemory = false;
  };
  const Uses &getUses(Operation *function);
  SmallVector<Object> getObjects(ArrayRef<Operation *> functions);
  bool hasGenericViews(Operation *op);
  int64_t getStrictestAlignment(Operation *function);
  std::optional<int64_t> getStockBytes(ArrayRef<Operation *> functions);
  StringRef explainStatic(ArrayRef<Operation *> functions,
                          std::optional<int64_t> staticLimit);

  Model &model;
  Linkage linkage;
  DenseMap<Operation *, Uses> uses;
  /// By function, and by module.
  DenseMap<Operation *, int64_t> alignments;
  DenseMap<Operation *, bool> genericViews;
};

} // namespace smem

#endif // SMEM_MODELS_UNPLANNED_H

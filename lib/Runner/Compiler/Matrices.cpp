//===- Matrices.cpp - The matrices that a warp holds together -------------===//
//
// Each lane holds a *fragment*: a vector with an equal share of the elements.
// MLIR and PTX leave open which elements those are, so here they follow no
// order that a kernel would use, and differ between the three operands.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compiler.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smem;
using namespace smem::runner;

using gpu::MMAMatrixType;

static VectorType getFragmentType(MMAMatrixType type, int64_t lanes) {
  Type element = type.getElementType();
  if (element.isInteger())
    element =
        IntegerType::get(type.getContext(), element.getIntOrFloatBitWidth());
  return VectorType::get(type.getShape()[0] * type.getShape()[1] / lanes,
                         element);
}

namespace {

class MatrixRewriter {
public:
  explicit MatrixRewriter(Emitter &emitter)
      : emitter(emitter), lanes(emitter.launch.warpSize) {}

  void rewrite(gpu::SubgroupMmaLoadMatrixOp op);
  void rewrite(gpu::SubgroupMmaStoreMatrixOp op);
  void rewrite(gpu::SubgroupMmaConstantMatrixOp op);
  void rewrite(gpu::SubgroupMmaComputeOp op);

private:
  /// Of an element, its row and its column.
  using Position = SmallVector<Value, 2>;
  using LoopBody = function_ref<Value(Value index, Value carried)>;

  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(emitter, value);
  }
  template <typename Op>
  Value apply(Value lhs, int64_t rhs) {
    return Op::create(emitter, lhs, getIndex(rhs));
  }
  Value add(Value lhs, Value rhs) {
    return arith::AddIOp::create(emitter, lhs, rhs);
  }
  Value getThread() {
    return emitter.fromWord(emitter.call(Hook::ThreadId),
                            emitter.getIndexType());
  }
  Value castTo(Type type, Value value) {
    return UnrealizedConversionCastOp::create(emitter, type, value)
        .getResult(0);
  }
  Value getFragment(Value matrix) {
    return castTo(getFragmentType(cast<MMAMatrixType>(matrix.getType()), lanes),
                  matrix);
  }

  Value repeat(int64_t count, Value initial, LoopBody body);
  Value exchange(Value value);
  Position locate(MMAMatrixType type, Value thread, Value slot);
  template <typename Op>
  Value getPointer(Op op, Value memref, MMAMatrixType type, Value slot);
  Value collect(Value matrix, Type wide);

  Emitter &emitter;
  int64_t lanes;
};

} // namespace

/// Returns what the last iteration of `body` does.
Value MatrixRewriter::repeat(int64_t count, Value initial, LoopBody body) {
  auto loop = scf::ForOp::create(emitter, getIndex(0), getIndex(count),
                                 getIndex(1), ValueRange(initial));
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(emitter,
                       body(loop.getInductionVar(), loop.getRegionIterArg(0)));
  return loop.getResult(0);
}

/// Waits for the whole warp, and returns its first thread.
Value MatrixRewriter::exchange(Value value) {
  Value first = apply<arith::AndIOp>(getThread(), -lanes);
  emitter.call(Hook::Exchange, {first, getIndex(lanes), value});
  return first;
}

/// The element that `thread` has in `slot` of its fragment.
MatrixRewriter::Position MatrixRewriter::locate(MMAMatrixType type,
                                                Value thread, Value slot) {
  // An odd factor permutes the lanes.
  int64_t factor = type.getOperand() == "AOp"   ? 3
                   : type.getOperand() == "BOp" ? 5
                                                : 7;
  Value rank =
      apply<arith::RemUIOp>(apply<arith::MulIOp>(thread, factor), lanes);
  Value element = add(apply<arith::MulIOp>(slot, lanes), rank);
  int64_t columns = type.getShape()[1];
  return {apply<arith::DivUIOp>(element, columns),
          apply<arith::RemUIOp>(element, columns)};
}

/// As in the stock lowering, the memref gives only the first address.
template <typename Op>
Value MatrixRewriter::getPointer(Op op, Value memref, MMAMatrixType type,
                                 Value slot) {
  Position at = locate(type, getThread(), slot);
  if (op.getTranspose())
    std::swap(at[0], at[1]);
  Value element = add(
      apply<arith::MulIOp>(at[0], op.getLeadDimension().getSExtValue()), at[1]);
  Type pointer = LLVM::LLVMPointerType::get(emitter.getContext());
  Value first =
      emitter.fromWord(emitter.getAddress(memref, op.getIndices()), pointer);
  return LLVM::GEPOp::create(emitter, pointer,
                             getFragmentType(type, lanes).getElementType(),
                             first, ValueRange(emitter.toWord(element)));
}

void MatrixRewriter::rewrite(gpu::SubgroupMmaLoadMatrixOp op) {
  auto type = cast<MMAMatrixType>(op.getType());
  VectorType vector = getFragmentType(type, lanes);
  exchange(getIndex(0));
  Value zeros = arith::ConstantOp::create(emitter, emitter.getZeroAttr(vector));
  Value fragment =
      repeat(vector.getNumElements(), zeros, [&](Value slot, Value partial) {
        Value value =
            LLVM::LoadOp::create(emitter, vector.getElementType(),
                                 getPointer(op, op.getSrcMemref(), type, slot));
        return vector::InsertOp::create(emitter, value, partial, slot);
      });
  replace(op, castTo(type, fragment));
}

void MatrixRewriter::rewrite(gpu::SubgroupMmaStoreMatrixOp op) {
  auto type = cast<MMAMatrixType>(op.getSrc().getType());
  exchange(getIndex(0));
  repeat(getFragmentType(type, lanes).getNumElements(),
         getFragment(op.getSrc()), [&](Value slot, Value fragment) {
           Value value = vector::ExtractOp::create(emitter, fragment, slot);
           LLVM::StoreOp::create(emitter, value,
                                 getPointer(op, op.getDstMemref(), type, slot));
           return fragment;
         });
  op.erase();
}

void MatrixRewriter::rewrite(gpu::SubgroupMmaConstantMatrixOp op) {
  VectorType vector = getFragmentType(op.getType(), lanes);
  Value value =
      emitter.fromWord(emitter.toWord(op.getValue()), vector.getElementType());
  replace(op, castTo(op.getType(),
                     vector::BroadcastOp::create(emitter, vector, value)));
}

/// A new private buffer with all of `matrix`, converted to `wide`.
Value MatrixRewriter::collect(Value matrix, Type wide) {
  auto type = cast<MMAMatrixType>(matrix.getType());
  VectorType vector = getFragmentType(type, lanes);
  Value whole =
      memref::AllocOp::create(emitter, MemRefType::get(type.getShape(), wide));
  auto receive = [&](Value thread, Value slot) {
    Value value = emitter.fromWord(emitter.call(Hook::Peek, thread),
                                   vector.getElementType());
    value = convertScalarToDtype(emitter, emitter.getLoc(), value, wide,
                                 type.getElementType().isUnsignedInteger());
    memref::StoreOp::create(emitter, value, whole, locate(type, thread, slot));
  };
  repeat(vector.getNumElements(), getFragment(matrix),
         [&](Value slot, Value fragment) {
           Value own = vector::ExtractOp::create(emitter, fragment, slot);
           repeat(lanes, exchange(own), [&](Value, Value thread) {
             receive(thread, slot);
             return apply<arith::AddIOp>(thread, 1);
           });
           return fragment;
         });
  return whole;
}

void MatrixRewriter::rewrite(gpu::SubgroupMmaComputeOp op) {
  auto type = cast<MMAMatrixType>(op.getType());
  VectorType vector = getFragmentType(type, lanes);
  Value left = collect(op.getOpA(), vector.getElementType());
  Value right = collect(op.getOpB(), vector.getElementType());
  int64_t depth = cast<MemRefType>(left.getType()).getDimSize(1);
  ArithBuilder arithmetic(emitter, emitter.getLoc());
  auto update = [&](Value slot, Value fragment) -> Value {
    Position at = locate(type, getThread(), slot);
    Value old = vector::ExtractOp::create(emitter, fragment, slot);
    Value sum = repeat(depth, old, [&](Value k, Value partial) {
      Value a = memref::LoadOp::create(emitter, left, ValueRange{at[0], k});
      Value b = memref::LoadOp::create(emitter, right, ValueRange{k, at[1]});
      return arithmetic.add(partial, arithmetic.mul(a, b));
    });
    return vector::InsertOp::create(emitter, sum, fragment, slot);
  };
  Value sums =
      repeat(vector.getNumElements(), getFragment(op.getOpC()), update);
  memref::DeallocOp::create(emitter, left);
  memref::DeallocOp::create(emitter, right);
  replace(op, castTo(type, sums));
}

bool runner::isSupportedMatrixType(Type type) {
  constexpr int64_t kMaxExtent = 64, kWidestWarp = 64;
  auto matrix = dyn_cast<MMAMatrixType>(type);
  if (!matrix)
    return false;
  ArrayRef<int64_t> shape = matrix.getShape();
  return llvm::all_of(shape,
                      [](int64_t n) { return n > 0 && n <= kMaxExtent; }) &&
         shape[0] * shape[1] % kWidestWarp == 0;
}

void runner::rewriteMatrices(Emitter &emitter, ModuleOp module) {
  emitter.converter.addConversion(
      [lanes = emitter.launch.warpSize](MMAMatrixType type) -> Type {
        return getFragmentType(type, lanes);
      });
  MatrixRewriter rewriter(emitter);
  for (Operation *op : collectOps(module))
    llvm::TypeSwitch<Operation *>(op)
        .Case<gpu::SubgroupMmaLoadMatrixOp, gpu::SubgroupMmaStoreMatrixOp,
              gpu::SubgroupMmaConstantMatrixOp, gpu::SubgroupMmaComputeOp>(
            [&](auto known) {
              emitter.moveTo(op);
              rewriter.rewrite(known);
            });
}

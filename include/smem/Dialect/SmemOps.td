//===- SmemOps.td - The smem dialect and its ops -----------*- tablegen -*-===//

#ifndef SMEM_DIALECT_SMEMOPS_TD
#define SMEM_DIALECT_SMEMOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "smem/Dialect/BlockOps.td"
include "smem/Dialect/Copies.td"
include "smem/Dialect/Interfaces.td"
include "smem/Dialect/SmemBase.td"

def Smem_AllocOp : Smem_Op<"alloc",
    [DeclareOpInterfaceMethods<AlignmentOpInterface>]> {
  let summary = "Makes a buffer whose place is planned at compile time";
  let description = [{
    Like `memref.alloc`, but no stock pass turns it into a call of `malloc`.
    `alignment` replaces the default alignment, and `pinned` fixes the offset.

    ```mlir
    %a = smem.alloc() alignment 128 pinned 0 : memref<64x64xf16, 3>
    ```
  }];
  let arguments = (ins Variadic<Index>:$dynamicSizes,
                       OptionalAttr<I64Attr>:$alignment,
                       OptionalAttr<I64Attr>:$pinned);
  let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$memref);
  let assemblyFormat = [{
    `(` $dynamicSizes `)` oilist(`alignment` $alignment | `pinned` $pinned)
    attr-dict `:` type($memref)
  }];
  let hasVerifier = 1;
}

def Smem_DeallocOp : Smem_Op<"dealloc"> {
  let summary = "Ends a buffer";
  let description = [{
    An outer limit only: the bytes are free from the last read.
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemFree]>:$memref);
  let assemblyFormat = "$memref attr-dict `:` type($memref)";
}

def Smem_KeepAliveOp : Smem_Op<"keep_alive",
    [DeclareOpInterfaceMethods<BufferEffectsOpInterface>]> {
  let summary = "Keeps the contents of buffers up to this point";
  let description = [{
    Counts as a read of each operand, for accesses that the IR does not show.
    Lowering removes it.

    ```mlir
    smem.keep_alive %a, %b : memref<64xf32, 3>, memref<8xi8, 3>
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$buffers);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers)";
  let hasVerifier = 1;
}

def Smem_ConcurrentOp : Smem_Op<"concurrent",
    [DeclareOpInterfaceMethods<ConcurrentOpInterface, ["getGroupSize"]>,
     RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Runs its regions side by side, on separate groups of warps";
  let description = [{
    The first `threads[0]` threads of the block, by linear id, run the first
    region, the next `threads[1]` the second, and so on. Any others skip the op.
    A region's argument is the thread's index in its group. Each count is a
    multiple of 32, and there are at most 15 regions.

    A `gpu.barrier` in a region waits for that group alone. The op is no barrier
    itself, and all threads of the block must reach it.

    ```mlir
    smem.concurrent [32, 128] {
    ^bb0(%lane: index):
      ...
    }, {
    ^bb0(%thread: index):
      ...
    }
    ```
  }];
  let arguments = (ins DenseI64ArrayAttr:$threads);
  let regions = (region VariadicRegion<SizedRegion<1>>:$groups);
  let assemblyFormat = "$threads $groups attr-dict";
  let hasVerifier = 1;
}

def Smem_YieldOp : Smem_Op<"yield",
    [ParentOneOf<["ConcurrentOp", "ReduceOp", "ScanOp"]>, Pure, Terminator]> {
  let summary = "Ends a region of `smem.concurrent`, or a combiner";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins)>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // SMEM_DIALECT_SMEMOPS_TD

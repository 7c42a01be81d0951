//===- Copies.td - Moves between two memories --------------*- tablegen -*-===//

#ifndef SMEM_DIALECT_COPIES_TD
#define SMEM_DIALECT_COPIES_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "smem/Dialect/Interfaces.td"
include "smem/Dialect/SmemBase.td"

class Smem_CopyOp<string mnemonic, list<Trait> traits = []>
    : Smem_Op<mnemonic, traits # [
    AllShapesMatch<["source", "target"]>,
    AllElementTypesMatch<["source", "target"]>,
    DeclareOpInterfaceMethods<AsyncOpInterface>,
    DeclareOpInterfaceMethods<BufferEffectsOpInterface>]> {
  dag sides = (ins Arg<AnyStaticShapeMemRef, "", [MemRead]>:$source,
                   Arg<AnyStaticShapeMemRef, "", [MemWrite]>:$target);
}

def Smem_CopyStartOp : Smem_CopyOp<"copy_start",
    [DeclareOpInterfaceMethods<AlignmentOpInterface>]> {
  let summary = "Starts a copy, which may land at any time until its wait";
  let description = [{
    Until `smem.copy_wait` names the same `target` value, nothing may write the
    source or access the target. `alignment` promises that both sides start at
    a multiple of so many bytes.

    If one side is workgroup memory, all threads of the block run both ops, and
    each moves a part. Neither op is a barrier.

    ```mlir
    smem.copy_start %w to %near : memref<64x64xf32> to memref<64x64xf32, 1>
    ```
  }];
  let arguments = !con(sides, (ins OptionalAttr<I64Attr>:$alignment));
  let assemblyFormat = [{
    $source `to` $target (`alignment` $alignment^)? attr-dict `:` type($source)
    `to` type($target)
  }];
  let hasVerifier = 1;
}

def Smem_CopyWaitOp : Smem_CopyOp<"copy_wait"> {
  let summary = "Ends the copy to a target";
  let description = [{
    The source names the same elements as that of the start, and has its type.
    The start may lie in an earlier iteration of a loop.

    ```mlir
    smem.copy_wait %w to %near : memref<64x64xf32> to memref<64x64xf32, 1>
    ```
  }];
  let arguments = sides;
  let assemblyFormat = [{
    $source `to` $target attr-dict `:` type($source) `to` type($target)
  }];
}

def Smem_JoinOp : Smem_Op<"join", [Pure, SameTypeOperands,
    DeclareOpInterfaceMethods<BufferEffectsOpInterface>]> {
  let summary = "Views buffers that lie side by side as one";
  let description = [{
    Each slice is a `smem.alloc` that is pinned just after the one before it, so
    each needs its bytes only from its own first write. The result has all of
    their rows.

    ```mlir
    %all = smem.join %top, %bottom
        : memref<32x64xf32, 1>, memref<32x64xf32, 1> to memref<64x64xf32, 1>
    ```
  }];
  let arguments = (ins Variadic<AnyStaticShapeMemRef>:$slices);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = [{
    $slices attr-dict `:` type($slices) `to` type($result)
  }];
  let extraClassDeclaration = "static bool isJoinable(::mlir::Type element);";
  let hasVerifier = 1;
}

#endif // SMEM_DIALECT_COPIES_TD

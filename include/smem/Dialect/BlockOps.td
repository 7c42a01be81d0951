//===- BlockOps.td - Ops of a whole block ------------------*- tablegen -*-===//

#ifndef SMEM_DIALECT_BLOCKOPS_TD
#define SMEM_DIALECT_BLOCKOPS_TD

include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "smem/Dialect/Interfaces.td"
include "smem/Dialect/Layouts.td"

class Smem_BlockOp<string mnemonic, list<Trait> traits = []>
    : Smem_Op<mnemonic, traits # [
        DeclareOpInterfaceMethods<ScratchOpInterface>,
        DeclareOpInterfaceMethods<BlockOpInterface>]> {
  let hasVerifier = 1;
}

def Smem_Element : Type<CPred<"::smem::isTileElement($_self)">,
    "signless integer or float of up to 64 bits, index or LLVM pointer">;
def Smem_Share : FixedVectorOfRankAndType<[1], [Smem_Element]>;

// No layout stands before the `:` of an op, which the parser would take for its type.

def Smem_IndicesOp : Smem_BlockOp<"indices", [Pure]> {
  let summary = "The coordinates of a thread's share of a tile";
  let description = [{
    For each register of the calling thread, the coordinate in dimension `dim`
    of the element that it holds.

    ```mlir
    %rows = smem.indices dim 0 layout #mma tile [64, 64] : vector<32xindex>
    ```
  }];
  let arguments = (ins I64Attr:$dim, DenseI64ArrayAttr:$tile,
                       LayoutAttrInterface:$layout);
  let results = (outs FixedVectorOfRankAndType<[1], [Index]>:$result);
  let assemblyFormat = [{
    `dim` $dim `layout` $layout `tile` $tile attr-dict `:` type($result)
  }];
}

def Smem_ConvertLayoutOp : Smem_BlockOp<"convert_layout",
    [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Moves a tile from one layout to another";
  let description = [{
    It needs scratch only if elements leave their warp.

    ```mlir
    %b = smem.convert_layout %a from #mma to #rows tile [64, 64]
        : vector<32xf32> -> vector<32xf32>
    ```
  }];
  let arguments = (ins Smem_Share:$source, DenseI64ArrayAttr:$tile,
                       LayoutAttrInterface:$from, LayoutAttrInterface:$to);
  let results = (outs Smem_Share:$result);
  let assemblyFormat = [{
    $source `from` $from `to` $to `tile` $tile attr-dict `:` type($source) `->`
    type($result)
  }];
}

class Smem_CombiningOp<string mnemonic, string flag>
    : Smem_BlockOp<mnemonic> {
  let results = (outs Variadic<Smem_Share>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $inputs `layout` $layout `tile` $tile `axis` $axis
  }] # "(`" # flag # "` $" # flag # "^)?" # [{
    attr-dict `:` type($inputs) `->` type($results) $combiner
  }];
  let hasRegionVerifier = 1;
}

def Smem_ReduceOp : Smem_CombiningOp<"reduce", "broadcast"> {
  let summary = "Combines the elements of tiles along an axis";
  let description = [{
    The combiner takes one element of each input, and then another of each. It
    must be associative and commutative, and have no effects. The results have
    the layout `#smem.slice<dim = axis, parent = layout>`. With `broadcast` they
    have the inputs' tile and layout, and each element is its line's result.

    ```mlir
    %sums = smem.reduce %a layout #mma tile [64, 64] axis 1
        : vector<32xf32> -> vector<4xf32> {
    ^bb0(%x: f32, %y: f32):
      %sum = arith.addf %x, %y : f32
      smem.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Smem_Share>:$inputs, DenseI64ArrayAttr:$tile,
                       LayoutAttrInterface:$layout, I64Attr:$axis,
                       UnitAttr:$broadcast);
}

def Smem_ScanOp : Smem_CombiningOp<"scan", "reverse"> {
  let summary = "Combines each element of tiles with all before it on an axis";
  let description = [{
    An inclusive scan, from the end of the axis if `reverse`. The combiner takes
    the earlier element of each input, and then the later one of each. It must
    be associative and have no effects, and may also run on pairs whose result
    is not used.

    ```mlir
    %sums = smem.scan %a layout #line tile [1024] axis 0
        : vector<8xi32> -> vector<8xi32> {
    ^bb0(%x: i32, %y: i32):
      %sum = arith.addi %x, %y : i32
      smem.yield %sum : i32
    }
    ```
  }];
  let arguments = (ins Variadic<Smem_Share>:$inputs, DenseI64ArrayAttr:$tile,
                       LayoutAttrInterface:$layout, I64Attr:$axis,
                       UnitAttr:$reverse);
}

def Smem_StoreAsyncOp : Smem_BlockOp<"store_async",
    [AllElementTypesMatch<["value", "memref"]>,
     DeclareOpInterfaceMethods<BufferEffectsOpInterface>]> {
  let summary = "Stages a tile, and writes it to global memory";
  let description = [{
    Writes the tile with its first element at `indices`. All of it must be in
    bounds. `alignment` promises that the address of each row of the tile is a
    multiple of so many bytes, which allows vector stores.

    The op regroups the tile so that each warp writes neighbours. Other threads
    see the values after a barrier. With `bulk`, for sm_90 and later, the copy
    engine writes them from scratch, and they are only sure to be there when the
    kernel ends, so it must not access them again. That needs rows and an
    `alignment` of at least 16 bytes.

    ```mlir
    smem.store_async %a, %out[%i, %j] layout #mma tile [64, 64] alignment 16
        : vector<32xf32>, memref<512x512xf32>
    ```
  }];
  let arguments = (ins Smem_Share:$value, Arg<AnyMemRef, "", [MemWrite]>:$memref,
                       Variadic<Index>:$indices, DenseI64ArrayAttr:$tile,
                       LayoutAttrInterface:$layout,
                       OptionalAttr<I64Attr>:$alignment, UnitAttr:$bulk);
  let assemblyFormat = [{
    $value `,` $memref `[` $indices `]` `layout` $layout `tile` $tile
    oilist(`alignment` $alignment | `bulk` $bulk) attr-dict `:` type($value) `,`
    type($memref)
  }];
}

class Smem_HasElementType<string name> : TypesMatchWith<
    "'" # name # "' has the type of the memref's elements", "memref", name,
    "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">;

class Smem_AtomicOp<string mnemonic, list<Trait> traits = []>
    : Smem_BlockOp<mnemonic, traits # [
        Smem_HasElementType<"value">, Smem_HasElementType<"result">,
        DeclareOpInterfaceMethods<UniformityOpInterface>]>;

def Smem_AtomicRMWOp : Smem_AtomicOp<"atomic_rmw"> {
  let summary = "One atomic update for the whole block";
  let description = [{
    The block's first thread does a `memref.atomic_rmw` with its operands, and
    all threads get the old value. If that is unused, the op needs no scratch.
    It orders no other accesses. `mulf` and `muli` have no instruction, and are
    refused.

    ```mlir
    %ticket = smem.atomic_rmw addi %one, %counter[%c0] : memref<1xi32>
    ```
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind,
      AnyTypeOf<[I8, I16, I32, I64, F16, BF16, F32, F64]>:$value,
      Arg<AnyMemRef, "", [MemRead, MemWrite]>:$memref, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $kind $value `,` $memref `[` $indices `]` attr-dict `:` type($memref)
  }];
}

def Smem_AtomicCASOp : Smem_AtomicOp<"atomic_cas",
    [Smem_HasElementType<"expected">]> {
  let summary = "One compare-and-swap for the whole block";
  let description = [{
    As `smem.atomic_rmw`, but stores `value` if the element equals `expected`.

    ```mlir
    %old = smem.atomic_cas %zero, %one, %lock[%c0] : memref<1xi32>
    ```
  }];
  let arguments = (ins AnyType:$expected,
      AnyTypeOf<[I8, I16, I32, I64]>:$value,
      Arg<AnyMemRef, "", [MemRead, MemWrite]>:$memref, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $expected `,` $value `,` $memref `[` $indices `]` attr-dict `:`
    type($memref)
  }];
}

#endif // SMEM_DIALECT_BLOCKOPS_TD

//===- ForeignOps.td - A dialect that the passes do not know -*- tablegen -*-=//
//
// Its ops describe themselves through interfaces, and need nothing else.
//
//===----------------------------------------------------------------------===//

include "mlir/Dialect/SCF/IR/DeviceMappingInterface.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/LoopLikeInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "smem/Dialect/Interfaces.td"
include "smem/Dialect/Mapping.td"

def Foreign_Dialect : Dialect {
  let name = "foreign";
  let cppNamespace = "::foreign";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Foreign_Tile : TypeDef<Foreign_Dialect, "Tile",
    [DeclareTypeInterfaceMethods<BufferTypeInterface>]> {
  let summary = "A buffer that is not a memref";
  let mnemonic = "tile";
  let parameters = (ins "int64_t":$bytes);
  let assemblyFormat = "`<` $bytes `>`";
}

def Foreign_Place : AttrDef<Foreign_Dialect, "Place",
    [DeviceMappingAttrInterface, MappingLevelAttrInterface]> {
  let summary = "Maps a loop to the blocks of a grid, or else to threads";
  let mnemonic = "place";
  let parameters = (ins "bool":$isGrid);
  let assemblyFormat = "`<` $isGrid `>`";
  let extraClassDeclaration = [{
    int64_t getMappingId() const { return 0; }
    bool isLinearMapping() const { return false; }
    int64_t getRelativeIndex() const { return 0; }
    smem::MappingLevel getMappingLevel() const {
      return getIsGrid() ? smem::MappingLevel::Blocks
                         : smem::MappingLevel::Threads;
    }
  }];
}

class Foreign_Op<string mnemonic, list<Trait> traits = []>
    : Op<Foreign_Dialect, mnemonic, traits>;

def Foreign_MakeOp : Foreign_Op<"make"> {
  let results = (outs Res<Foreign_Tile, "", [MemAlloc]>:$tile);
  let assemblyFormat = "attr-dict `:` qualified(type($tile))";
}

def Foreign_FillOp : Foreign_Op<"fill",
    [DeclareOpInterfaceMethods<BufferEffectsOpInterface>]> {
  let arguments = (ins Foreign_Tile:$tile);
  let assemblyFormat = "$tile attr-dict `:` qualified(type($tile))";
}

def Foreign_ReadOp : Foreign_Op<"read",
    [DeclareOpInterfaceMethods<AlignmentOpInterface>]> {
  let arguments = (ins Arg<Foreign_Tile, "", [MemRead]>:$tile,
                       DefaultValuedAttr<I64Attr, "1">:$alignment);
  let assemblyFormat = "$tile attr-dict `:` qualified(type($tile))";
}

def Foreign_ReduceOp : Foreign_Op<"reduce",
    [DeclareOpInterfaceMethods<ScratchOpInterface>]> {
  let summary = "Needs scratch only when its result is used";
  let arguments = (ins I64Attr:$bytes, Variadic<AnyMemRef>:$memory);
  let results = (outs F32:$sum);
  let assemblyFormat = "$bytes (`in` $memory^ `:` type($memory))? attr-dict";
}

def Foreign_ConvolveOp : Foreign_Op<"convolve",
    [DeclareOpInterfaceMethods<CostOpInterface>,
     DeclareOpInterfaceMethods<ScratchOpInterface>,
     DeclareOpInterfaceMethods<SpaceOpInterface>]> {
  let summary = "Has a cost, scratch in space 1, and a table in slow memory";
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$table,
                       Arg<AnyMemRef, "", [MemRead, MemWrite]>:$data,
                       I64Attr:$flops, I64Attr:$bytes);
  let assemblyFormat = [{
    $table `,` $data `flops` $flops `scratch` $bytes attr-dict `:` type(operands)
  }];
}

def Foreign_StartOp : Foreign_Op<"start",
    [DeclareOpInterfaceMethods<AsyncOpInterface>,
     DeclareOpInterfaceMethods<BufferEffectsOpInterface>]> {
  let arguments = (ins Foreign_Tile:$tile);
  let results = (outs I32:$token);
  let assemblyFormat = "$tile attr-dict `:` qualified(type($tile))";
}

def Foreign_WaitOp : Foreign_Op<"wait",
    [DeclareOpInterfaceMethods<AsyncOpInterface>]> {
  let arguments = (ins I32:$token);
  let assemblyFormat = "$token attr-dict";
}

def Foreign_SyncOp : Foreign_Op<"sync",
    [DeclareOpInterfaceMethods<SyncOpInterface>]> {
  let assemblyFormat = "attr-dict";
}

def Foreign_ForkOp : Foreign_Op<"fork",
    [DeclareOpInterfaceMethods<ConcurrentOpInterface, ["getCaptures"]>,
     IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "Concurrent regions that get their buffers as arguments";
  let arguments = (ins Variadic<AnyType>:$inputs);
  let regions = (region VariadicRegion<SizedRegion<1>>:$groups);
  let assemblyFormat = "$inputs `:` type($inputs) $groups attr-dict";
}

class Foreign_RegionOp<string mnemonic, list<string> methods, list<Trait> traits>
    : Foreign_Op<mnemonic, traits # [
        DeclareOpInterfaceMethods<RegionBranchOpInterface, methods>,
        DeclareOpInterfaceMethods<UniformityOpInterface>,
        RecursiveMemoryEffects, SingleBlock]> {
  let regions = (region SizedRegion<1>:$body);
}

def Foreign_RepeatOp : Foreign_RegionOp<"repeat", ["getEntrySuccessorOperands"],
    [DeclareOpInterfaceMethods<LoopLikeOpInterface, ["getLoopInductionVars",
       "getLoopLowerBounds", "getLoopUpperBounds", "getLoopSteps"]>,
     DeclareOpInterfaceMethods<SpaceOpInterface>]> {
  let summary = "A counted loop. With `opaque`, threads may disagree on it";
  let arguments = (ins I64Attr:$count, Variadic<AnyType>:$carried, UnitAttr:$opaque);
  let results = (outs Variadic<AnyType>:$finals);
  let assemblyFormat = [{
    $count `(` $carried `)` `:` functional-type($carried, $finals) $body attr-dict
  }];
}

def Foreign_UnlessOp : Foreign_RegionOp<"unless", ["getEntrySuccessorRegions"], []> {
  let summary = "Runs its body if the condition is false";
  let arguments = (ins I1:$condition);
  let assemblyFormat = "$condition $body attr-dict";
}

def Foreign_YieldOp : Foreign_Op<"yield",
    [DeclareOpInterfaceMethods<SpaceOpInterface>, Pure, ReturnLike, Terminator]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

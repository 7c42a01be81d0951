//===- TileOps.td - Ops for blocks of 64 threads -----------*- tablegen -*-===//

include "mlir/IR/OpBase.td"
include "smem/Dialect/Interfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tile";
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

def Tile_CopyOp : Tile_Op<"copy", [
    DeclareOpInterfaceMethods<AsyncOpInterface>,
    DeclareOpInterfaceMethods<BufferEffectsOpInterface>]> {
  let summary = "Each thread starts to copy its element to shared memory";
  let arguments = (ins MemRefRankOf<[F32], [1]>:$source,
                       MemRefRankOf<[F32], [1]>:$target);
  let assemblyFormat = "$source `to` $target attr-dict `:` type(operands)";
}

def Tile_WaitOp : Tile_Op<"wait",
    [DeclareOpInterfaceMethods<AsyncOpInterface>]> {
  let summary = "Each thread waits for all its copies";
  let assemblyFormat = "attr-dict";
}

class Tile_ExchangeOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits> {
  let arguments = (ins F32:$value);
  let results = (outs F32:$result);
  let assemblyFormat = "$value attr-dict";
}

def Tile_ReverseOp : Tile_ExchangeOp<"reverse",
    [DeclareOpInterfaceMethods<ScratchOpInterface>]> {
  let summary = "Thread t gets the value of thread 63 - t";
}

// It has no interface: a callback gives its scratch.
def Tile_BroadcastOp : Tile_ExchangeOp<"broadcast"> {
  let summary = "All threads get the value of thread 0";
}

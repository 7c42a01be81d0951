//===- Layouts.td - Layouts of tiles -----------------------*- tablegen -*-===//

#ifndef SMEM_DIALECT_LAYOUTS_TD
#define SMEM_DIALECT_LAYOUTS_TD

include "mlir/IR/AttrTypeBase.td"
include "smem/Dialect/SmemBase.td"

def LayoutAttrInterface : AttrInterface<"LayoutAttrInterface"> {
  let cppNamespace = "::smem";
  let description = [{
    Says which thread and register holds each element of a tile. The ops know a
    layout only by its expansion.
  }];
  let methods = [
    InterfaceMethod<"The rank of the tiles that it fits.", "size_t", "getRank">,
    InterfaceMethod<[{
        The layout of a tile of that rank, whose extents are powers of two.
        Callers use `expandLayout`, which checks the shape and the result.
      }],
      "::llvm::FailureOr<::smem::TileLayout>", "expand",
      (ins "::llvm::ArrayRef<int64_t>":$shape, "::smem::EmitError":$emitError)>,
  ];
}

class Smem_Layout<string name, string keyword> : AttrDef<Smem_Dialect, name,
    [DeclareAttrInterfaceMethods<LayoutAttrInterface>]> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

defvar Counts = "::mlir::DenseI64ArrayAttr";
defvar Parent = "::smem::LayoutAttrInterface";

def Smem_BlockedAttr : Smem_Layout<"Blocked", "blocked"> {
  let summary = "A run of neighbours for each thread";
  let description = [{
    Each thread holds `per_thread` neighbours in each dimension. The `lanes` of
    a warp lie side by side, and then the `warps`. `order` lists the dimensions,
    fastest first. The pattern repeats in further registers if the tile is
    larger, and makes copies if it is smaller.

    ```mlir
    #smem.blocked<per_thread = [1, 4], lanes = [4, 8], warps = [4, 1], order = [1, 0]>
    ```
  }];
  let parameters = (ins Counts:$per_thread, Counts:$lanes, Counts:$warps,
                        Counts:$order);
}

def Smem_MmaAttr : Smem_Layout<"Mma", "mma"> {
  let summary = "The accumulator of NVIDIA's tensor cores";
  let description = [{
    That of `mma.sync.m16n8`, or with `wgmma_n` that of `wgmma.m64nN`. `warps`
    has the rows and columns of warps, after those of a batch if there is one.

    ```mlir
    #smem.mma<warps = [2, 2]>
    #smem.mma<warps = [4, 1], wgmma_n = 64>
    ```
  }];
  let parameters = (ins Counts:$warps,
                        DefaultValuedParameter<"int64_t", "0">:$wgmma_n);
}

def Smem_MfmaAttr : Smem_Layout<"Mfma", "mfma"> {
  let summary = "The accumulator of AMD's matrix cores";
  let description = [{
    That of a 32-bit MFMA instruction of `size` 16 or 32 on warps of 64 lanes.
    A lane holds runs of four rows, or if `transposed` of four columns.

    ```mlir
    #smem.mfma<warps = [2, 2], size = 32, transposed = true>
    ```
  }];
  let parameters = (ins Counts:$warps, "int64_t":$size,
                        DefaultValuedParameter<"bool", "false">:$transposed);
}

def Smem_DotOperandAttr : Smem_Layout<"DotOperand", "dot_operand"> {
  let summary = "An operand of a matrix product";
  let description = [{
    Operand `index`, 0 or 1, of a product whose accumulator has the layout
    `parent`. Under `mma` and `mfma` a lane holds runs of `k_width` along K.
    Under `blocked` it holds all of K, and there is no `k_width`.

    ```mlir
    #smem.dot_operand<index = 0, k_width = 2, parent = #smem.mma<warps = [4, 1]>>
    ```
  }];
  let parameters = (ins "int64_t":$index,
                        DefaultValuedParameter<"int64_t", "0">:$k_width,
                        Parent:$parent);
}

def Smem_SliceAttr : Smem_Layout<"Slice", "slice"> {
  let summary = "What a reduction leaves";
  let description = [{
    `parent` without dimension `dim`. Threads that differed in it hold copies,
    and no thread holds an element twice.

    ```mlir
    #smem.slice<dim = 1, parent = #smem.mma<warps = [2, 2]>>
    ```
  }];
  let parameters = (ins "int64_t":$dim, Parent:$parent);
}

def Smem_ClusterAttr : Smem_Layout<"Cluster", "cluster"> {
  let summary = "A tile that the blocks of a cluster share";
  let description = [{
    Cuts the tile into `split` equal parts in each dimension, each with the
    layout `parent`. A block's rank counts through `blocks`, fastest first by
    `order`. Where there are more blocks than parts, the further ones hold
    copies.

    ```mlir
    #smem.cluster<blocks = [2, 1], split = [2, 1], order = [1, 0], parent = #smem.mma<warps = [4, 1]>>
    ```
  }];
  let parameters = (ins Counts:$blocks, Counts:$split, Counts:$order,
                        Parent:$parent);
}

def Smem_LinearAttr : Smem_Layout<"Linear", "linear"> {
  let summary = "Any layout, bit by bit";
  let description = [{
    For each bit of a register's, lane's, warp's and block's number, lowest
    first, the coordinates by which it moves. Each moves by a power of two in
    one dimension, or not at all. Together they must reach every element.

    ```mlir
    #smem.linear<registers = [[1]], lanes = [[2], [4], [8], [16], [32]], warps = [[0]]>
    ```
  }];
  let parameters = (ins "::mlir::ArrayAttr":$registers,
                        "::mlir::ArrayAttr":$lanes, "::mlir::ArrayAttr":$warps,
                        OptionalParameter<"::mlir::ArrayAttr">:$blocks);
}

#endif // SMEM_DIALECT_LAYOUTS_TD

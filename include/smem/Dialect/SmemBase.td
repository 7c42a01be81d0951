//===- SmemBase.td - The smem dialect ----------------------*- tablegen -*-===//

#ifndef SMEM_DIALECT_SMEMBASE_TD
#define SMEM_DIALECT_SMEMBASE_TD

include "mlir/IR/OpBase.td"

def Smem_Dialect : Dialect {
  let name = "smem";
  let cppNamespace = "::smem";
  let summary = "Compile-time planning of on-chip memory";
  let description = [{
    The dialect uses `memref` and adds only what upstream lacks. A plan is a
    set of `smem.*` attributes of builtin kinds, so tools that do not know the
    dialect still read planned IR.
  }];
  let hasOperationAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = "void registerLayouts();";
}

class Smem_Op<string mnemonic, list<Trait> traits = []>
    : Op<Smem_Dialect, mnemonic, traits>;

#endif // SMEM_DIALECT_SMEMBASE_TD

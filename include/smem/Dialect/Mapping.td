//===- Mapping.td - What a loop's mapping means ------------*- tablegen -*-===//

#ifndef SMEM_DIALECT_MAPPING_TD
#define SMEM_DIALECT_MAPPING_TD

include "mlir/IR/OpBase.td"

def MappingLevelAttrInterface : AttrInterface<"MappingLevelAttrInterface"> {
  let cppNamespace = "::smem";
  let description = [{
    An attribute in the `mapping` of an `scf.forall` that says whether the
    iterations go to blocks or to the threads of one block.
  }];
  let methods = [
    InterfaceMethod<"Who runs the iterations.",
      "::smem::MappingLevel", "getMappingLevel">,
  ];
}

#endif // SMEM_DIALECT_MAPPING_TD

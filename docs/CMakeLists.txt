# The pages of reference/ are generated. The target update-reference writes
# them, and a test checks that they are current.

set(sources ../include/smem)
smem_tablegen(${sources}/Dialect/SmemOps.td ops.md -gen-dialect-doc -dialect=smem)
smem_tablegen(${sources}/Dialect/Interfaces.td op-interfaces.md -gen-op-interface-docs)
smem_tablegen(${sources}/Dialect/Interfaces.td type-interfaces.md -gen-type-interface-docs)
smem_tablegen(${sources}/Dialect/Mapping.td attr-interfaces.md -gen-attr-interface-docs)
smem_tablegen(${sources}/Transforms/Passes.td passes.md -gen-pass-doc)
smem_tablegen(${sources}/Triton/Passes.td triton-passes.md -gen-pass-doc)

add_custom_target(update-reference
  COMMAND ${CMAKE_COMMAND} -E copy ops.md op-interfaces.md type-interfaces.md
          attr-interfaces.md passes.md triton-passes.md
          ${CMAKE_CURRENT_SOURCE_DIR}/reference)
add_dependencies(update-reference SmemGenerated)

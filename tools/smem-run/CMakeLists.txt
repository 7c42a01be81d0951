smem_add_command(smem-run SmemRunMain smem-run.cpp
  LINK SmemRunner SmemTransforms
  UPSTREAM MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation MLIRParser
    MLIRRegisterAllDialects)

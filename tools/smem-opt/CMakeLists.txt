smem_add_command(smem-opt SmemOptMain smem-opt.cpp
  LINK SmemTransforms SmemTriton
  UPSTREAM MLIROptLib MLIRRegisterAllDialects MLIRRegisterAllExtensions
    MLIRRegisterAllPasses MLIRToLLVMIRTranslationRegistration)

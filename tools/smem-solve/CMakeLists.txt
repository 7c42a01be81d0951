add_executable(smem-solve Check.cpp Files.cpp Flags.cpp Latex.cpp smem-solve.cpp)
smem_configure_target(smem-solve)
target_include_directories(smem-solve SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# Loading the shared libLLVM takes longer than solving most problems. The parts
# of the archives that are used need none of their optional dependencies.
target_link_libraries(smem-solve PRIVATE SmemReport
  $<TARGET_FILE:LLVMSupport> $<TARGET_FILE:LLVMDemangle>)
set_target_properties(smem-solve PROPERTIES SMEM_STATIC_LLVM ON)
target_compile_definitions(smem-solve PRIVATE SMEM_VERSION="${Smem_VERSION}")

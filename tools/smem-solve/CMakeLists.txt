add_executable(smem-solve Check.cpp Files.cpp Flags.cpp Latex.cpp Spellings.cpp
               smem-solve.cpp)
smem_configure_llvm_target(smem-solve)
target_link_libraries(smem-solve PRIVATE SmemReport)
get_target_property(type LLVMSupport TYPE)
if(SMEM_LLVM_IS_SHARED AND type STREQUAL STATIC_LIBRARY)
  # Loading the shared libLLVM takes longer than solving most problems. The parts
  # of the archives that are used need none of their optional dependencies.
  set_target_properties(smem-solve PROPERTIES SMEM_LINKS_MLIR_ITSELF ON)
  target_link_libraries(smem-solve PRIVATE $<TARGET_FILE:LLVMSupport>
                        $<TARGET_FILE:LLVMDemangle> ${CMAKE_DL_LIBS})
  add_dependencies(smem-solve LLVMSupport LLVMDemangle)
endif()

# Each program has a check that needs a process of its own.
function(smem_add_runtime_test name)
  add_executable(${name} ${ARGN})
  smem_configure_target(${name})
  add_dependencies(${name} SmemGenerated)
  target_link_libraries(${name} PRIVATE SmemExecution)
endfunction()

# Neither the count nor ThreadSanitizer goes with AddressSanitizer.
if(NOT SMEM_SANITIZE)
  smem_add_runtime_test(smem-count-allocations CountAllocations.cpp Model.cpp)

  # All that a run executes is compiled again, but for the model's own code.
  set(runtime Runtime.cpp Session.cpp Tensors.cpp)
  list(TRANSFORM runtime PREPEND ${Smem_SOURCE_DIR}/lib/Execution/)
  smem_add_runtime_test(smem-share-module ShareModule.cpp Model.cpp ${runtime})
  target_compile_options(smem-share-module PRIVATE -fsanitize=thread)
  # These definitions come first, and win over those of the library.
  target_link_options(smem-share-module PRIVATE -fsanitize=thread
                      LINKER:--allow-multiple-definition)
endif()

# The verifier and the runner check the planner, so they may share no analysis
# with it. Each program here has all the objects of one of them, and only the
# libraries that it may use. So a call into an analysis fails the build.
function(smem_check_links name)
  add_executable(${name}Alone Main.cpp $<TARGET_OBJECTS:${name}>)
  smem_configure_target(${name}Alone)
  target_link_libraries(${name}Alone PRIVATE ${ARGN})
  set_target_properties(${name}Alone PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

smem_check_links(SmemVerify SmemModels)
smem_check_links(SmemRunner SmemModels SmemJit)

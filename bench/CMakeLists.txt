foreach(name measure-process time-strategies)
  add_executable(${name} ${name}.cpp)
  smem_configure_target(${name})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_link_libraries(time-strategies PRIVATE SmemSolver)

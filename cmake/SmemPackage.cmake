# What `cmake --install` adds to the targets: headers, and the files through
# which find_package finds them wherever the prefix is moved.

include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Smem)
file(RELATIVE_PATH include_from_package
     ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/Smem ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/SmemConfig.cmake.in package/SmemConfig.cmake @ONLY)
write_basic_package_version_file(package/SmemConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${Smem_BINARY_DIR}/package/ DESTINATION ${package})
install(EXPORT SmemSolverTargets NAMESPACE Smem:: DESTINATION ${package})

if(SMEM_WITH_MLIR)
  install(EXPORT SmemPassesTargets NAMESPACE Smem:: DESTINATION ${package})
  install(DIRECTORY include/ ${Smem_BINARY_DIR}/include/ TYPE INCLUDE
          FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td
          PATTERN CMakeFiles EXCLUDE)
  set(programs smem-opt smem-solve SmemPlugin)
  if(TARGET smem-run)
    list(APPEND programs smem-run)
  endif()
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${programs} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
else()
  install(DIRECTORY include/smem/Solver include/smem/Target
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/smem)
  install(FILES include/smem-c/Solver.h
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/smem-c)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_DOMAIN mlir_smem NB_SUPPRESS_WARNINGS NOMINSIZE
  bindings/Fitting.cpp
  bindings/Job.cpp
  bindings/Module.cpp
  bindings/Passes.cpp
  bindings/Report.cpp
  bindings/Runner.cpp
  bindings/Solver.cpp
  bindings/Static.cpp
  bindings/Triton.cpp)
smem_configure_target(_core)
add_dependencies(_core SmemGenerated)
target_link_libraries(_core PRIVATE SmemExecution SmemRunner SmemTransforms SmemTriton)
target_compile_definitions(_core PRIVATE SMEM_VERSION="${Smem_VERSION}")
# MLIR tells types apart by the addresses of symbols, which must be those of its
# own library.
set_target_properties(_core PROPERTIES CXX_VISIBILITY_PRESET default)

set(package ${CMAKE_CURRENT_BINARY_DIR}/mlir_smem)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  set(tools smem-opt smem-run smem-solve)
  foreach(target _core SmemPlugin ${tools})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endforeach()
  install(TARGETS _core SmemPlugin DESTINATION mlir_smem)
  install(FILES _mlir_smem_startup.py mlir_smem.pth DESTINATION .)
  install(TARGETS ${tools} DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  # With links to the sources, the build folder holds the whole package.
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS mlir_smem/*.py mlir_smem/triton)
  foreach(entry ${entries})
    cmake_path(GET entry FILENAME name)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
  endforeach()
  # Python reads no .pth file in a folder of PYTHONPATH, but it does import a
  # sitecustomize from there.
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_mlir_smem_startup.py
       ${CMAKE_CURRENT_BINARY_DIR}/_mlir_smem_startup.py SYMBOLIC)
  foreach(name mlir_smem.pth sitecustomize.py)
    configure_file(mlir_smem.pth ${name} COPYONLY)
  endforeach()
endif()

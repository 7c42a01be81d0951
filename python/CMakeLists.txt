find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
include(../cmake/SmemSelfContained.cmake)

set(package ${CMAKE_CURRENT_BINARY_DIR}/mlir_smem)

# smem_add_module(name source... LINK library...)
function(smem_add_module name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  # With its backend in a package of its own, nanobind needs only the stable ABI of
  # Python 3.10.
  nanobind_add_module(${name} BACKEND_MODULE nanobind_backend
    BACKEND_PYPI nanobind_backend NB_DOMAIN mlir_smem${name} NB_SUPPRESS_WARNINGS NOMINSIZE
    bindings/Job.cpp bindings/Report.cpp ${ARG_UNPARSED_ARGUMENTS})
  smem_configure_target(${name})
  target_compile_options(${name} PRIVATE ${SMEM_QUICK_FLAGS})
  add_dependencies(${name} SmemGenerated)
  target_include_directories(${name} PRIVATE bindings)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  smem_link_self_contained(${name} ${ARG_LINK})
endfunction()

smem_add_module(_core
  bindings/Core/Fitting.cpp
  bindings/Core/Module.cpp
  bindings/Core/Solver.cpp
  bindings/Core/Triton.cpp
  LINK SmemConversion SmemTriton)
smem_add_module(_tools
  bindings/Tools/Module.cpp
  bindings/Tools/Passes.cpp
  bindings/Tools/RunJob.cpp
  bindings/Tools/Runner.cpp
  bindings/Tools/Static.cpp
  LINK SmemExecution SmemOptMain SmemRunMain)

if(SKBUILD)
  # A plain install has both components. utils/build-wheel.sh makes a wheel of each.
  install(TARGETS _core DESTINATION mlir_smem COMPONENT core)
  install(FILES _mlir_smem_startup.py mlir_smem.pth DESTINATION . COMPONENT core)
  install(TARGETS _tools SmemPlugin DESTINATION mlir_smem COMPONENT tools)
  install(TARGETS smem-solve DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT tools)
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

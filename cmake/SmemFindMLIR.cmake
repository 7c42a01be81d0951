# Finds MLIR, or takes the one that a parent project has, and sets:
#
#   SMEM_MLIR_INCLUDE_DIRS  the folders of MLIR's and LLVM's headers
#   SMEM_MLIR_VERSION       their major version
#   SMEM_MLIR_IS_SHARED     whether to link libMLIR, and not its components
#   SMEM_LLVM_IS_SHARED     the same for libLLVM

set(supported 22)

if(NOT TARGET MLIRIR)
  if(TARGET LLVMSupport)
    get_target_property(is_imported LLVMSupport IMPORTED)
    if(NOT is_imported)
      message(FATAL_ERROR "This build has an LLVM of its own, but no MLIR. Add "
                          "mlir to LLVM_ENABLE_PROJECTS.")
    endif()
  endif()
  find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
  if(NOT MLIR_FOUND)
    message(FATAL_ERROR "smem needs MLIR 22. On Debian, install libmlir-22-dev, "
                        "mlir-22-tools and llvm-22-dev. Elsewhere, set MLIR_DIR "
                        "to the folder of MLIRConfig.cmake. For the solver "
                        "alone, set SMEM_WITH_MLIR=OFF.")
  endif()
endif()

# A parent that builds MLIR has none of the variables of its package, and one that
# has found the package may have done so in another scope. The targets know.
set(folders ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
foreach(target MLIRIR LLVMSupport)
  foreach(property INCLUDE_DIRECTORIES INTERFACE_INCLUDE_DIRECTORIES)
    get_target_property(own ${target} ${property})
    list(APPEND folders ${own})
  endforeach()
  get_target_property(is_imported ${target} IMPORTED)
  if(is_imported)
    get_target_property(library ${target} LOCATION)
    cmake_path(APPEND library ../../include)
    cmake_path(NORMAL_PATH library OUTPUT_VARIABLE own)
    list(APPEND folders ${own})
  endif()
endforeach()
list(REMOVE_DUPLICATES folders)

set(SMEM_MLIR_INCLUDE_DIRS "")
set(SMEM_MLIR_VERSION "")
foreach(folder IN LISTS folders)
  # A folder of generated headers may be empty until the build.
  if(IS_ABSOLUTE "${folder}")
    list(APPEND SMEM_MLIR_INCLUDE_DIRS ${folder})
  endif()
  set(header ${folder}/llvm/Config/llvm-config.h)
  if(NOT SMEM_MLIR_VERSION AND EXISTS "${header}")
    file(STRINGS ${header} line REGEX "define LLVM_VERSION_MAJOR")
    string(REGEX MATCH "[0-9]+" SMEM_MLIR_VERSION "${line}")
    set(origin ${folder})
  endif()
endforeach()

if(NOT SMEM_MLIR_VERSION)
  message(FATAL_ERROR "The headers of this build's MLIR were not found. Set "
                      "MLIR_INCLUDE_DIRS and LLVM_INCLUDE_DIRS.")
elseif(SMEM_MLIR_VERSION LESS supported)
  message(FATAL_ERROR "smem needs MLIR ${supported} or later, but ${origin} has "
                      "${SMEM_MLIR_VERSION}. Set MLIR_DIR.")
elseif(SMEM_MLIR_VERSION GREATER supported)
  message(WARNING "smem is tested with MLIR ${supported}, and ${origin} has "
                  "${SMEM_MLIR_VERSION}. See \"A newer MLIR\" in "
                  "${Smem_SOURCE_DIR}/docs/embedding.md.")
endif()

# The same goes for LLVM's settings. A build of LLVM has them in the cache, and a
# package in a file beside its libraries.
get_target_property(is_imported LLVMSupport IMPORTED)
if(is_imported)
  get_target_property(library LLVMSupport LOCATION)
  cmake_path(REPLACE_FILENAME library cmake/llvm/LLVMConfig.cmake
             OUTPUT_VARIABLE package)
  foreach(setting LLVM_ENABLE_ASSERTIONS LLVM_ENABLE_EH LLVM_ENABLE_RTTI
          LLVM_LINK_LLVM_DYLIB)
    if(NOT DEFINED ${setting} AND EXISTS ${package})
      file(STRINGS ${package} line REGEX "^set\\(${setting} ")
      string(REGEX REPLACE ".* (.*)\\)" "\\1" ${setting} "${line}")
    endif()
  endforeach()
endif()

# The first of these variables defaults to the second in MLIR's own build, and is
# not a part of its package.
set(SMEM_MLIR_IS_SHARED OFF)
if(TARGET MLIR AND (MLIR_LINK_MLIR_DYLIB OR
                    (LLVM_LINK_LLVM_DYLIB AND NOT DEFINED MLIR_LINK_MLIR_DYLIB)))
  set(SMEM_MLIR_IS_SHARED ON)
endif()

# MLIR's archives may use the shared libLLVM, and a second copy of it would abort.
get_target_property(needs MLIRSupport INTERFACE_LINK_LIBRARIES)
set(SMEM_LLVM_IS_SHARED OFF)
if(SMEM_MLIR_IS_SHARED OR LLVM IN_LIST needs)
  set(SMEM_LLVM_IS_SHARED ON)
endif()

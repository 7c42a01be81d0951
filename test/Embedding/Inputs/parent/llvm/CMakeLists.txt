# Stands for a build of LLVM from source, which takes hours. As there, the parent
# gets a target for each component, no shared library, and none of the variables
# of MLIR's package. The archives are those of the installed MLIR.

add_subdirectory(installed)
get_directory_property(names DIRECTORY installed DEFINITION names)
foreach(name IN LISTS names)
  get_directory_property(file DIRECTORY installed DEFINITION ${name}_file)
  get_directory_property(needs DIRECTORY installed DEFINITION ${name}_needs)
  if(file)
    add_library(${name} STATIC IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${file})
  else()
    add_library(${name} INTERFACE IMPORTED GLOBAL)
  endif()
  set_target_properties(${name} PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")
endforeach()

get_directory_property(tools DIRECTORY installed DEFINITION LLVM_TOOLS_BINARY_DIR)
add_executable(mlir-tblgen IMPORTED GLOBAL)
set_target_properties(mlir-tblgen PROPERTIES IMPORTED_LOCATION ${tools}/mlir-tblgen)

# The page becomes one string literal, with its other files inside it.
foreach(part page.html page.css chart.js page.js)
  file(READ Page/${part} ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Page/${part})
endforeach()
file(CONFIGURE OUTPUT Page.inc CONTENT "R\"page(${page.html})page\"" @ONLY)

smem_add_library(SmemReport LLVM_ONLY
  Figures.cpp
  Files.cpp
  Json.cpp
  Report.cpp
  Savings.cpp
  SourceText.cpp
  Text.cpp
  Version.cpp
  Words.cpp
  LINK SmemSolver SmemTarget
  UPSTREAM LLVMSupport)
target_include_directories(SmemReport SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(SmemReport PRIVATE SMEM_VERSION="${Smem_VERSION}")

# The lit suite: every .mlir and .test file under test/, outside Inputs/.

find_package(Python REQUIRED COMPONENTS Interpreter)
find_program(LLVM_EXTERNAL_LIT NAMES lit llvm-lit
             HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${LLVM_EXTERNAL_LIT} -sv --show-unsupported
                          ${CMAKE_CURRENT_BINARY_DIR})

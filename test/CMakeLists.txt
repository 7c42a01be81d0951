set(SMEM_CUDA_ROOT "" CACHE PATH "The CUDA toolkit that the tests prefer")

include(Unittest.cmake)

add_subdirectory(Embedding)
add_subdirectory(Host)
add_subdirectory(Layers)
add_subdirectory(Solver)
add_subdirectory(Target)
add_subdirectory(TestDialect)
# For clang-tidy. Its test builds it against the installed package.
add_subdirectory(../examples/embed embed EXCLUDE_FROM_ALL)

include(Lit.cmake)

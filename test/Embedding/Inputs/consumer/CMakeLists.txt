# Takes smem from the folder SOURCE, or else the COMPONENT of the package.
cmake_minimum_required(VERSION 3.20)
project(Consumer LANGUAGES C CXX)

if(SOURCE)
  add_subdirectory(${SOURCE} smem EXCLUDE_FROM_ALL)
else()
  find_package(Smem 0.1 REQUIRED COMPONENTS ${COMPONENT})
endif()

set(CMAKE_C_FLAGS "-std=c99 -Wall -Wextra -Wstrict-prototypes -Werror")
add_executable(solve solve.c)
target_link_libraries(solve PRIVATE Smem::CAPISolver)
if(TARGET Smem::CAPI)
  add_executable(plan plan.c)
  target_link_libraries(plan PRIVATE Smem::CAPI)
endif()

cmake_minimum_required(VERSION 3.22)
project(lanework VERSION 0.1.0 LANGUAGES C CXX)

option(LANEWORK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LANEWORK_PYTHON "Build the Python package; needs nanobind" OFF)
option(LANEWORK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LANEWORK_FUZZ "Build the libFuzzer targets; needs clang" OFF)

include(cmake/Toolchain.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# A folder uses only the folders above it.
add_subdirectory(src/base)
add_subdirectory(src/ir)
add_subdirectory(src/front/wgsl)
add_subdirectory(src/passes)
add_subdirectory(src/back/text)
add_subdirectory(src/back/cuda)
add_subdirectory(src/back/llvm)
add_subdirectory(src/runtime/cpu)
add_subdirectory(src/runtime/cuda)
add_subdirectory(src/runtime/interp)
add_subdirectory(src/runtime)
add_subdirectory(src/check)
add_subdirectory(src/cli)

if(LANEWORK_PYTHON)
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()

if(LANEWORK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

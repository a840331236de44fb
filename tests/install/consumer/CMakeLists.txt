# Somebody else's project. It builds lanework from the folder SOURCE, or else finds the installed version WANTED.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
enable_testing()

if(SOURCE)
  add_subdirectory(${SOURCE} lanework)
else()
  find_package(lanework ${WANTED} REQUIRED)
endif()

add_executable(saxpy ../../../examples/saxpy.cpp)
target_link_libraries(saxpy PRIVATE lanework::lanework)
set_target_properties(saxpy PROPERTIES RUNTIME_OUTPUT_DIRECTORY elsewhere EXPORT_COMPILE_COMMANDS ON)

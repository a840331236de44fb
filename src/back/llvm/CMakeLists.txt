lanework_library(back_llvm
  SOURCES access.cpp atomics.cpp code.cpp cross_lane.cpp emit.cpp gang_emitter.cpp gang_values.cpp memory.cpp
          nearby.cpp permute.cpp precondition.cpp primitives.cpp regions.cpp remarks.cpp sse2.cpp storage.cpp
          traffic.cpp
  USES lanework_passes)

if(NOT TARGET lanework_llvm_libraries)
  return()
endif()

# Only this plugin links LLVM, so that everything else runs where LLVM is absent. It exports one function, so
# its copy of LLVM cannot clash with another in the process, such as Mesa's or Triton's.
add_library(lanework-llvm MODULE old_glibc.cpp plugin.cpp)
target_include_directories(lanework-llvm PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lanework-llvm PRIVATE lanework_llvm_libraries)
# The build id is part of the kernel cache's key.
target_link_options(lanework-llvm PRIVATE LINKER:--build-id)
lanework_export_only(lanework-llvm ${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
add_dependencies(lanework_back_llvm lanework-llvm)

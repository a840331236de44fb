lanework_library(back_llvm
  SOURCES access.cpp atomics.cpp code.cpp cross_lane.cpp emit.cpp gang_emitter.cpp gang_values.cpp memory.cpp permute.cpp primitives.cpp
          precondition.cpp regions.cpp remarks.cpp storage.cpp traffic.cpp version.cpp
  USES lanework_passes)

# Only this plugin links LLVM, so that everything else runs where LLVM is absent.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21)
if(NOT LLVM_CONFIG)
  message(WARNING "LLVM 19 or later was not found (Debian: llvm-19-dev), so this build has no cpu device")
  return()
endif()
execute_process(COMMAND ${LLVM_CONFIG} --includedir OUTPUT_VARIABLE llvm_include OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${LLVM_CONFIG} --link-shared --libfiles OUTPUT_VARIABLE llvm_library OUTPUT_STRIP_TRAILING_WHITESPACE)
add_library(lanework-llvm MODULE plugin.cpp)
target_include_directories(lanework-llvm PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(lanework-llvm SYSTEM PRIVATE ${llvm_include})
target_link_libraries(lanework-llvm PRIVATE ${llvm_library})
add_dependencies(lanework_back_llvm lanework-llvm)

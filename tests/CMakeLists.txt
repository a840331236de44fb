find_package(GTest REQUIRED)

# lanework_test(NAME SOURCES ... USES ...) makes the program test_NAME, which CTest runs whole.
function(lanework_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(test_${name} ${ARG_SOURCES})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE LANEWORK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(test_${name} PRIVATE ${ARG_USES} GTest::gtest_main)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

add_subdirectory(support)
add_subdirectory(front/wgsl)
add_subdirectory(conformance)
add_subdirectory(devices)
add_subdirectory(random)

add_subdirectory(ir)
add_subdirectory(runtime/interp)
add_subdirectory(runtime)
add_subdirectory(cli)

if(LANEWORK_FUZZ)
  add_subdirectory(fuzz)
endif()

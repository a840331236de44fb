lanework_test(tile SOURCES tile_test.cpp USES lanework_test_support)
add_test(NAME tile_mistakes COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
  -DINCLUDE=${PROJECT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cmake)

find_package(Python3 COMPONENTS Interpreter)
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import numpy, pytest" RESULT_VARIABLE lacks_modules ERROR_QUIET)
if(lacks_modules OR NOT LANEWORK_CLANG)
  message(STATUS "The tests of objects are left out: they need clang, and Python with NumPy and pytest")
  return()
endif()
add_test(NAME aot COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(aot PROPERTIES ENVIRONMENT
  "LANEWORK_PROGRAM=$<TARGET_FILE:lanework_cli>;PYTHONPATH=${PROJECT_SOURCE_DIR}:${PROJECT_SOURCE_DIR}/tests/cli")

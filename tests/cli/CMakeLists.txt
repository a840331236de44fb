lanework_test(npy SOURCES npy_format_test.cpp USES lanework_cli_data)

# The program is tested from outside, with NumPy as the judge of its files and results.
find_package(Python3 COMPONENTS Interpreter)
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import numpy, pytest" RESULT_VARIABLE lacks_modules ERROR_QUIET)
if(lacks_modules)
  message(STATUS "The command line's tests are left out: they need Python with NumPy and pytest")
  return()
endif()
add_test(NAME cli COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(cli PROPERTIES ENVIRONMENT
  "LANEWORK_PROGRAM=$<TARGET_FILE:lanework_cli>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")

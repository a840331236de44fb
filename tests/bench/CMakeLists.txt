find_package(Python3 COMPONENTS Interpreter)
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import numpy, pytest" RESULT_VARIABLE lacks_modules ERROR_QUIET)
if(lacks_modules)
  message(STATUS "The benchmark's tests are left out: they need Python with NumPy and pytest")
  return()
endif()
add_test(NAME bench COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(bench PROPERTIES ENVIRONMENT LANEWORK_PROGRAM=$<TARGET_FILE:lanework_cli>)

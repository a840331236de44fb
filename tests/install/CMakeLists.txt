# These build the project again as its users do, which is quick only with the objects of a release build in ccache.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR LANEWORK_SANITIZE OR NOT CCACHE OR NOT TARGET lanework-llvm)
  return()
endif()

find_package(Python3 COMPONENTS Interpreter)
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import pytest" RESULT_VARIABLE lacks_modules ERROR_QUIET)
if(lacks_modules)
  message(STATUS "The tests of installing are left out: they need Python with pytest")
  return()
endif()

function(lanework_install_test name)
  add_test(NAME install_${name}
           COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(install_${name} PROPERTIES ENVIRONMENT LANEWORK_BUILD=${PROJECT_BINARY_DIR})
endfunction()

lanework_install_test(cmake)
if(LANEWORK_PYTHON)
  lanework_install_test(python)
endif()

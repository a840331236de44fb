lanework_test(webgpu SOURCES c_api_test.cpp USES lanework-webgpu)
target_include_directories(test_webgpu SYSTEM PRIVATE $<TARGET_PROPERTY:lanework_webgpu,INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>)

add_test(NAME wgpu_py COMMAND ${Python3_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(wgpu_py PROPERTIES ENVIRONMENT
  "WGPU_LIB_PATH=$<TARGET_FILE:lanework-webgpu>;LANEWORK_PROGRAM=$<TARGET_FILE:lanework_cli>;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache")

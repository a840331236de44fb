lanework_test(cuda SOURCES assembler_bug_test.cpp device_test.cpp USES lanework_cuda lanework_test_support)

# A program that is linked to it gets it when it asks the loader for the driver.
add_library(fake_driver SHARED fake_driver.cpp)
target_include_directories(fake_driver PRIVATE ${PROJECT_SOURCE_DIR}/tests)
set_target_properties(fake_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
lanework_test(fake_driver SOURCES fake_driver_test.cpp USES fake_driver lanework_test_support)

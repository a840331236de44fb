lanework_test(cuda SOURCES device_test.cpp USES lanework_base lanework_test_support)

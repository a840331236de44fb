lanework_test(cuda SOURCES assembler_bug_test.cpp device_test.cpp USES lanework_cuda lanework_test_support)

lanework_test(cpu
  SOURCES gang_test.cpp host_test.cpp targets_test.cpp threads_test.cpp
  USES lanework_cpu lanework_test_support lanework_wgsl)

lanework_test(cpu
  SOURCES fast_version_test.cpp gang_test.cpp host_test.cpp masks_test.cpp targets_test.cpp threads_test.cpp
          spread_components_test.cpp versions_test.cpp
  USES lanework_cpu lanework_test_support lanework_wgsl)

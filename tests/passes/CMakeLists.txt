lanework_test(passes
  SOURCES fact_test.cpp lower_test.cpp shapes_test.cpp zeroing_test.cpp
  USES lanework_passes lanework_wgsl)

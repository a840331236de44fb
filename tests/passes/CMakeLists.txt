lanework_test(passes
  SOURCES value_range_test.cpp fast_version_test.cpp file_test.cpp interval_test.cpp lower_test.cpp shapes_test.cpp
          zeroing_test.cpp
  USES lanework_passes lanework_wgsl)

lanework_test(gpu_passes
  SOURCES gpu_test.cpp simulator.cpp
  USES lanework_back_cuda lanework_random lanework_wgsl)

# It runs millions of instructions.
set_source_files_properties(simulator.cpp PROPERTIES COMPILE_OPTIONS -O2)

lanework_test(devices
  SOURCES accuracy_test.cpp aliasing_test.cpp control_test.cpp direct3d_test.cpp large_dispatch_test.cpp limits_test.cpp
          memory_test.cpp nearby_texels_test.cpp number_test.cpp own_memory_test.cpp scalar_types_test.cpp
          seeds_test.cpp subgroup_test.cpp wide_scalars_test.cpp zeroing_test.cpp
  USES lanework_base lanework_check lanework_test_support)
add_test(NAME devices_avx2 COMMAND test_devices --gtest_filter=NearbyTexels.*/cpu)
set_tests_properties(devices_avx2 PROPERTIES ENVIRONMENT LANEWORK_MAX_ISA=avx2)

# Its references take a billion multiplications.
set_source_files_properties(seeds_test.cpp PROPERTIES COMPILE_OPTIONS -O2)

lanework_test(ir SOURCES arithmetic_test.cpp text_test.cpp USES lanework_ir lanework_passes lanework_random lanework_wgsl)

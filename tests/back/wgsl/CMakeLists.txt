lanework_test(wgsl_export SOURCES export_test.cpp from_hlsl_test.cpp from_ir_test.cpp textures_test.cpp
              USES lanework_back_wgsl lanework_base lanework_test_support)

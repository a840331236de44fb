lanework_test(hlsl_export SOURCES meaning_test.cpp text_test.cpp USES lanework_base lanework_test_support)

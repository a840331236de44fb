lanework_test(base SOURCES diagnostic_test.cpp half_test.cpp USES lanework_base)

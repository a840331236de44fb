lanework_test(base SOURCES diagnostic_test.cpp scalar_test.cpp USES lanework_base)

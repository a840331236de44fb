lanework_test(ir SOURCES arithmetic_test.cpp USES lanework_ir)

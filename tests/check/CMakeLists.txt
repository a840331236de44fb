lanework_test(check SOURCES check_test.cpp race_oracle_test.cpp trace_test.cpp USES lanework_test_support)

lanework_test(ops SOURCES fixture.cpp matmul_test.cpp norms_test.cpp q4_test.cpp sparsemax_test.cpp
  USES lanework_ops lanework_test_support)

lanework_library(back_cuda
  SOURCES divergence.cpp emit.cpp expression.cpp helpers.cpp names.cpp survey.cpp wrap_guards.cpp
  USES lanework_back_text lanework_ir)

lanework_library(back_cuda
  SOURCES emit.cpp expression.cpp helpers.cpp names.cpp survey.cpp
  USES lanework_back_text lanework_ir)

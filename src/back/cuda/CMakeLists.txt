lanework_library(back_cuda
  SOURCES emit.cpp expression.cpp helpers.cpp launch.cpp names.cpp survey.cpp tensor_cores.cpp tensor_maps.cpp wrap_guards.cpp
  USES lanework_back_text lanework_passes)

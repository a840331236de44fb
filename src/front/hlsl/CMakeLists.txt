lanework_library(hlsl
  SOURCES
    preprocessor.cpp
  USES lanework_ir)

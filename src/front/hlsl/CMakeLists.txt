lanework_library(hlsl
  SOURCES
    condition.cpp
    expander.cpp
    files.cpp
    lexer.cpp
    macro.cpp
    preprocessor.cpp
  USES lanework_ir)

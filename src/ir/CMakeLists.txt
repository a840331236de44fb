lanework_library(ir
  SOURCES builder.cpp constant.cpp constant_eval.cpp evaluate.cpp expand.cpp formula.cpp module.cpp op.cpp printer.cpp type.cpp verifier.cpp
  USES lanework_base)

lanework_library(tile SOURCES exchange.cpp layout.cpp lower.cpp program.cpp recorder.cpp tensors.cpp USES lanework_ir)

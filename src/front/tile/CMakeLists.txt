lanework_library(tile SOURCES control_flow.cpp outline.cpp recorder.cpp recording.cpp tensors.cpp views.cpp USES lanework_ir)

lanework_library(back_wgsl SOURCES declarations.cpp emit.cpp expressions.cpp names.cpp USES lanework_back_text)

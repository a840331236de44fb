lanework_library(back_wgsl SOURCES declarations.cpp emit.cpp vocabulary.cpp USES lanework_back_text)

lanework_library(back_hlsl SOURCES declarations.cpp emit.cpp expressions.cpp textures.cpp vocabulary.cpp USES lanework_back_text)

lanework_library(back_text SOURCES code_writer.cpp namer.cpp USES lanework_base fmt::fmt)

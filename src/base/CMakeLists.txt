lanework_library(base SOURCES choices.cpp diagnostic.cpp error.cpp file.cpp half.cpp source.cpp USES fmt::fmt)

lanework_library(base SOURCES diagnostic.cpp error.cpp file.cpp half.cpp source.cpp wording.cpp USES fmt::fmt)

lanework_library(base SOURCES diagnostic.cpp error.cpp half.cpp source.cpp USES fmt::fmt)

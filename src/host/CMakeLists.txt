lanework_library(host SOURCES dtype.cpp layout.cpp plain_array.cpp structured_array.cpp USES lanework_base)

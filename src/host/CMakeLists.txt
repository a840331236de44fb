lanework_library(host
  SOURCES dtype.cpp layout.cpp npy_header.cpp plain_array.cpp sampler.cpp structured_array.cpp texture_array.cpp
  USES lanework_base nlohmann_json::nlohmann_json)

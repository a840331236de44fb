# Conversion between buffers and the user's files and text.
lanework_library(cli_data
  SOURCES buffer_stream.cpp json_buffer.cpp npy_buffer.cpp npy_format.cpp png_format.cpp png_texture.cpp print.cpp
          report.cpp source.cpp texel_array.cpp
  USES lanework_static lanework_host nlohmann_json::nlohmann_json PNG::PNG)

add_executable(lanework_cli bench.cpp check.cpp compile.cpp explain.cpp job.cpp main.cpp options.cpp reflect.cpp
                            shader.cpp)
target_link_libraries(lanework_cli PRIVATE lanework_cli_data CLI11::CLI11)
set_target_properties(lanework_cli PROPERTIES OUTPUT_NAME lanework)

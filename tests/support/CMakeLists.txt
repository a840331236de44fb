find_package(nlohmann_json REQUIRED)
find_package(Python3 COMPONENTS Interpreter)

add_library(lanework_test_support STATIC export.cpp fenced_kernel.cpp judges.cpp object.cpp run.cpp shared.cpp workers.cpp)
target_include_directories(lanework_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(lanework_test_support
  PRIVATE LANEWORK_SOURCE_DIR="${PROJECT_SOURCE_DIR}" LANEWORK_PYTHON_PROGRAM="${Python3_EXECUTABLE}")
target_link_libraries(lanework_test_support
  PUBLIC lanework::lanework lanework_cpu lanework_hlsl lanework_wgsl PRIVATE nlohmann_json::nlohmann_json)

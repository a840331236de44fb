find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

lanework_library(conformance SOURCES suites.cpp USES lanework_base lanework_test_support nlohmann_json::nlohmann_json)

add_executable(conformance main.cpp scale.cpp)
target_link_libraries(conformance PRIVATE lanework_conformance CLI11::CLI11)

lanework_test(conformance SOURCES conformance_test.cpp USES lanework_conformance)

find_package(nlohmann_json REQUIRED)

lanework_test(back_cuda
  SOURCES compile_test.cpp emit_test.cpp launch_test.cpp
  USES lanework_cuda lanework_random lanework_test_support nlohmann_json::nlohmann_json)

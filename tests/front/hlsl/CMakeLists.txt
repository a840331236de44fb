lanework_test(hlsl_preprocessor SOURCES preprocessor_test.cpp USES lanework_hlsl)

find_package(nlohmann_json REQUIRED)

lanework_test(hlsl
  SOURCES buffer_test.cpp corpus_test.cpp expression_test.cpp generic_test.cpp limits_test.cpp message_test.cpp
          program_test.cpp resource_test.cpp
  USES lanework_test_support lanework_hlsl nlohmann_json::nlohmann_json)

find_package(nlohmann_json REQUIRED)

lanework_test(wgsl
  SOURCES analysis_test.cpp constant_test.cpp corpus_test.cpp kernel_test.cpp limits_test.cpp meaning_test.cpp
          message_test.cpp syntax_test.cpp
  USES lanework_test_support lanework_wgsl nlohmann_json::nlohmann_json Threads::Threads)

find_package(CLI11 REQUIRED)

lanework_library(random
  SOURCES compare.cpp draft.cpp expressions.cpp indices.cpp phases.cpp places.cpp program.cpp statements.cpp types.cpp
          hlsl.cpp loops.cpp scalars.cpp screening.cpp typical_indices.cpp typical_program.cpp typical_statements.cpp
  USES lanework_host lanework_test_support)

add_executable(random_programs main.cpp)
target_link_libraries(random_programs PRIVATE lanework_random CLI11::CLI11)

lanework_test(random SOURCES random_test.cpp USES lanework_random)
add_test(NAME random_specialized COMMAND test_random --gtest_filter=TypicalPrograms.AgreeOnCpu:RandomLoops.AgreeOnCpu)
set_tests_properties(random_specialized PROPERTIES ENVIRONMENT LANEWORK_SPECIALIZE=always)
add_test(NAME random_drafts COMMAND test_random --gtest_filter=*OnCpu)
set_tests_properties(random_drafts PROPERTIES ENVIRONMENT LANEWORK_DRAFT=always)

lanework_test(check SOURCES acceptance_test.cpp check_test.cpp race_oracle_test.cpp schedules_test.cpp screen_test.cpp
                            texel_test.cpp trace_test.cpp
              USES lanework_test_support)
add_test(NAME check_screened COMMAND test_check
         --gtest_filter=-Screen.*:Races.AreThoseThatEveryPairOfAccessesShows:Check.GivesWhatItHasWhenItIsStopped)
set_tests_properties(check_screened PROPERTIES ENVIRONMENT LANEWORK_SCREEN=always)

lanework_test(runtime SOURCES api_test.cpp kernel_cache_test.cpp USES lanework::lanework)

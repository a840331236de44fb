lanework_test(tile SOURCES tile_test.cpp USES lanework_test_support)

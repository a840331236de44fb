lanework_test(interp SOURCES interp_test.cpp USES lanework_interp)

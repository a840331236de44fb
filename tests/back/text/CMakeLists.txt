lanework_test(back_text SOURCES code_writer_test.cpp namer_test.cpp USES lanework_back_text)

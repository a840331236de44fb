lanework_program_test(bench ${PROJECT_SOURCE_DIR})

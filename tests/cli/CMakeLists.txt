lanework_test(npy SOURCES npy_format_test.cpp USES lanework_cli_data)

# The program is tested from outside, with NumPy as the judge of its files and results.
lanework_program_test(cli ${PROJECT_SOURCE_DIR}/tests/support)

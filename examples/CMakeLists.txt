add_executable(example_saxpy saxpy.cpp)
target_link_libraries(example_saxpy PRIVATE lanework::lanework)

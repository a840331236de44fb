foreach(name saxpy tile_layer_norm)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE lanework::lanework)
endforeach()

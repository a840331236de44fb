# lanework_fuzzer(NAME LIBRARY...) makes the program fuzz_NAME from NAME_fuzzer.cpp.
function(lanework_fuzzer name)
  add_executable(fuzz_${name} ${name}_fuzzer.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

lanework_fuzzer(hlsl lanework_hlsl)
lanework_fuzzer(npy lanework_cli_data)
lanework_fuzzer(tile_ir lanework_tile_ir lanework_passes)
lanework_fuzzer(wgsl lanework_wgsl)

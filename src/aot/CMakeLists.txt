lanework_library(aot
  SOURCES c_structs.cpp embedded_files.cpp entry.cpp guesses.cpp header.cpp instruction_sets.cpp names.cpp object.cpp
          signature.cpp
  USES lanework_back_text lanework_host lanework_runtime)

# lanework_bitcode(NAME SOURCES ... OPTIONS ...) compiles the sources as one, to the file NAME.bc that each object is
# linked with. Without clang that file is empty.
function(lanework_bitcode name)
  cmake_parse_arguments(ARG "" "" "SOURCES;OPTIONS" ${ARGN})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc)
  set_property(SOURCE embedded_files.cpp APPEND PROPERTY OBJECT_DEPENDS ${output})
  if(NOT LANEWORK_CLANG)
    add_custom_command(OUTPUT ${output} COMMAND ${CMAKE_COMMAND} -E touch ${output} VERBATIM)
    return()
  endif()
  list(TRANSFORM ARG_SOURCES REPLACE "(.+)" "#include \"\\1\"\n")
  list(JOIN ARG_SOURCES "" text)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${text}")
  add_custom_command(OUTPUT ${output}
    COMMAND ${LANEWORK_CLANG} -std=c++20 -O2 -Wall -Wextra -DNDEBUG -U_FORTIFY_SOURCE -fPIC -fvisibility=hidden
            -ffp-contract=off -fno-exceptions -fno-rtti -fno-stack-protector -fno-vectorize -fno-unroll-loops -fno-ident
            -fasynchronous-unwind-tables ${ARG_OPTIONS} -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -MD -MF ${output}.d
            -emit-llvm -c ${name}.cpp -o ${output}
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp
    DEPFILE ${output}.d
    VERBATIM)
endfunction()

# Most of the code is compiled once, with this machine's headers: both targets lay out data alike. The rest uses none.
set(schedule runtime/cpu/schedule)
set(per_target ${schedule}/processor.cpp aot/embedded/stack.cpp)
lanework_bitcode(portable
  SOURCES aot/embedded/run.cpp ${schedule}/bands.cpp ${schedule}/privatized_reductions.cpp ${schedule}/schedule.cpp
          ${schedule}/shares.cpp)
lanework_bitcode(x86_64
  SOURCES ${per_target} aot/embedded/soft_float.cpp
  OPTIONS --target=x86_64-pc-linux-gnu -ffreestanding -nostdlibinc)
lanework_bitcode(aarch64 SOURCES ${per_target} OPTIONS --target=aarch64-unknown-linux-gnu -ffreestanding -nostdlibinc)

set(embedded ${CMAKE_CURRENT_SOURCE_DIR}/embedded)
set_property(SOURCE embedded_files.cpp APPEND PROPERTY OBJECT_DEPENDS ${embedded}/common.h)
set_property(SOURCE embedded_files.cpp PROPERTY COMPILE_DEFINITIONS
  LANEWORK_EMBEDDED_SOURCES="${embedded}" LANEWORK_BITCODE="${CMAKE_CURRENT_BINARY_DIR}")

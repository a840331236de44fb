# lanework_add_kernel(NAME FILE [TARGET target] [ENTRY name] [ISA name...] [DEFINES macro[=value]...]
#                     [INCLUDE_DIRECTORIES folder...] [OPTIONS option...])
#
# Compiles a kernel ahead of time to the C function NAME, which NAME.h declares. It goes into the given target, or else
# into a new static library NAME. It is compiled again when FILE, a file that it includes, or lanework changes.

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

function(lanework_add_kernel name file)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "TARGET;ENTRY" "ISA;DEFINES;INCLUDE_DIRECTORIES;OPTIONS")
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "lanework_add_kernel(${name}) does not take: ${ARG_UNPARSED_ARGUMENTS}")
  endif()

  if(NOT LANEWORK_PROGRAM AND TARGET lanework_cli AND NOT CMAKE_CROSSCOMPILING)
    set(LANEWORK_PROGRAM lanework_cli)
  else()
    # This file is installed in share/cmake/lanework-kernel.
    find_program(LANEWORK_PROGRAM lanework HINTS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin NO_CMAKE_FIND_ROOT_PATH)
    # A dependency needs a whole path, and the user may have given a name on PATH.
    get_filename_component(LANEWORK_PROGRAM ${LANEWORK_PROGRAM} PROGRAM)
  endif()
  if(NOT LANEWORK_PROGRAM)
    message(FATAL_ERROR "lanework_add_kernel needs the program lanework: set LANEWORK_PROGRAM to it. "
                        "As a subdirectory, lanework builds it if it finds CLI11 and libpng.")
  endif()

  if(NOT ARG_ISA)
    set(ARG_ISA ${CMAKE_SYSTEM_PROCESSOR})
  endif()
  list(TRANSFORM ARG_ISA PREPEND --target=)
  list(TRANSFORM ARG_DEFINES PREPEND -D)
  list(TRANSFORM ARG_ENTRY PREPEND --entry=)
  foreach(folder IN LISTS ARG_INCLUDE_DIRECTORIES)
    get_filename_component(folder ${folder} ABSOLUTE)
    list(APPEND ARG_OPTIONS -I${folder})
  endforeach()

  get_filename_component(file ${file} ABSOLUTE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/lanework_kernels/${ARG_TARGET}.${name})
  set(stem ${folder}/${name})
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${stem}.o ${stem}.h
    COMMAND ${LANEWORK_PROGRAM} compile ${file} --to object --name ${name} -o ${stem}.o --depfile ${stem}.d
            ${ARG_ENTRY} ${ARG_ISA} ${ARG_DEFINES} ${ARG_OPTIONS}
    DEPENDS ${file} ${LANEWORK_PROGRAM}
    DEPFILE ${stem}.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the kernel ${name}"
    VERBATIM)

  if(ARG_TARGET)
    get_target_property(type ${ARG_TARGET} TYPE)
    if(NOT type MATCHES "EXECUTABLE|STATIC|SHARED|MODULE")
      message(FATAL_ERROR "lanework_add_kernel(${name}) cannot put an object into ${ARG_TARGET}, an ${type}")
    endif()
    # A command serves only the targets of its own directory.
    add_custom_target(${ARG_TARGET}.${name} DEPENDS ${stem}.o)
    add_dependencies(${ARG_TARGET} ${ARG_TARGET}.${name})
    set_source_files_properties(${stem}.o TARGET_DIRECTORY ${ARG_TARGET} PROPERTIES GENERATED ON)
    target_sources(${ARG_TARGET} PRIVATE ${stem}.o)
    target_include_directories(${ARG_TARGET} PRIVATE ${folder})
    # target_link_libraries would have to match the form of the user's own calls.
    set_property(TARGET ${ARG_TARGET} APPEND PROPERTY LINK_LIBRARIES m)
    set_property(TARGET ${ARG_TARGET} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:m>)
  else()
    add_library(${name} STATIC ${stem}.o ${stem}.h)
    target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${folder}>)
    target_link_libraries(${name} INTERFACE m)
    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    if(C IN_LIST languages)
      set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
    else()
      set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
    endif()
  endif()
endfunction()

cmake_policy(POP)

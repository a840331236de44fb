# Take webgpu.h and wgpu-native's wgpu.h from PyPI's wgpu package, so that the two agree on every struct.
if(NOT LANEWORK_WEBGPU_HEADERS AND Python3_EXECUTABLE)
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('wgpu').submodule_search_locations[0])"
    OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(LANEWORK_WEBGPU_HEADERS ${package}/resources)
endif()
if(NOT EXISTS ${LANEWORK_WEBGPU_HEADERS}/wgpu.h)
  message(STATUS "The WebGPU device is left out: set LANEWORK_WEBGPU_HEADERS, or run scripts/webgpu")
  return()
endif()

lanework_library(webgpu
  SOURCES adapter.cpp bind_group.cpp buffer.cpp capabilities.cpp code.cpp compute_pass.cpp device.cpp dump.cpp
          encoder.cpp events.cpp execute.cpp findings.cpp format.cpp graphics.cpp handles.cpp layout.cpp
          match_layouts.cpp pipeline.cpp queue.cpp sampler.cpp settings.cpp shader.cpp shutdown.cpp
          texel_copy.cpp texture.cpp texture_view.cpp wgpu_native.cpp worker.cpp
  USES lanework_check lanework_host)
target_include_directories(lanework_webgpu SYSTEM PUBLIC ${LANEWORK_WEBGPU_HEADERS})
target_compile_definitions(lanework_webgpu PRIVATE WGPU_SHARED_LIBRARY WGPU_IMPLEMENTATION)
# Never unload the library: its threads may still run after the last handle is released.
target_link_options(lanework_webgpu INTERFACE LINKER:-z,nodelete)

add_library(lanework-webgpu SHARED $<TARGET_OBJECTS:lanework_webgpu>)
target_link_libraries(lanework-webgpu PRIVATE lanework_webgpu)
lanework_export_only(lanework-webgpu ${CMAKE_CURRENT_SOURCE_DIR}/library.map)
if(TARGET lanework-llvm)
  add_dependencies(lanework-webgpu lanework-llvm)
endif()

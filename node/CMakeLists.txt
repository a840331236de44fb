find_path(LANEWORK_NODE_HEADERS node_api.h
  HINTS ${PROJECT_SOURCE_DIR}/node_modules/node-api-headers/include PATH_SUFFIXES node)
if(NOT TARGET lanework_webgpu OR NOT LANEWORK_NODE_HEADERS)
  message(STATUS "The Node addon is left out: it needs the WebGPU device and node_api.h")
  return()
endif()

add_library(lanework_node MODULE addon/adapter.cpp addon/addon.cpp addon/commands.cpp addon/device.cpp
                                 addon/mailbox.cpp addon/objects.cpp addon/textures.cpp addon/values.cpp)
target_include_directories(lanework_node SYSTEM PRIVATE ${LANEWORK_NODE_HEADERS})
target_compile_definitions(lanework_node PRIVATE NAPI_VERSION=8)
target_link_libraries(lanework_node PRIVATE lanework_webgpu)
lanework_export_only(lanework_node ${CMAKE_CURRENT_SOURCE_DIR}/addon/addon.map)
set_target_properties(lanework_node PROPERTIES PREFIX "" OUTPUT_NAME lanework SUFFIX .node)

# The npm package carries its libraries beside the addon, and a plugin with its own copy of LLVM.
set_target_properties(lanework_node PROPERTIES BUILD_RPATH $ORIGIN)
if(TARGET lanework-llvm)
  lanework_find_static_llvm(static_llvm)
  if(NOT static_llvm)
    set(static_llvm lanework_llvm_libraries)
  endif()
  add_library(lanework_node_llvm MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:lanework-llvm>)
  target_link_libraries(lanework_node_llvm PRIVATE ${static_llvm})
  lanework_export_only(lanework_node_llvm ${PROJECT_SOURCE_DIR}/src/back/llvm/plugin.map)
  set_target_properties(lanework_node_llvm PROPERTIES
    OUTPUT_NAME lanework-llvm LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} LINKER_LANGUAGE CXX BUILD_RPATH $ORIGIN)
endif()

# lanework::lanework. To other projects it is one shared library, which exports the public API and keeps its
# dependencies to itself. The project's own programs link the same code statically, and may look inside.

# These hold the public API; the linker takes from the other libraries what they use.
add_library(lanework_shared SHARED $<TARGET_OBJECTS:lanework_runtime> $<TARGET_OBJECTS:lanework_aot>
                                   $<TARGET_OBJECTS:lanework_check> $<TARGET_OBJECTS:lanework_tile> $<TARGET_OBJECTS:lanework_ops>)
add_library(lanework_static INTERFACE)
target_link_libraries(lanework_static INTERFACE lanework_aot lanework_ops)
target_link_libraries(lanework_shared PRIVATE lanework_static)
target_include_directories(lanework_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(lanework_shared INTERFACE cxx_std_20)
lanework_export_only(lanework_shared ${CMAKE_CURRENT_LIST_DIR}/library.map)

# The API's structs gain members from one minor version to the next, and that changes the ABI.
set_target_properties(lanework_shared PROPERTIES
  OUTPUT_NAME lanework
  EXPORT_NAME lanework
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(PROJECT_IS_TOP_LEVEL)
  add_library(lanework::lanework ALIAS lanework_static)
else()
  add_library(lanework::lanework ALIAS lanework_shared)
endif()

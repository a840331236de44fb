find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY NAMES libxxhash.a xxhash REQUIRED)

lanework_library(host_memory SOURCES host_memory.cpp USES lanework_ir)
lanework_library(build_id SOURCES build_id.cpp)

lanework_library(runtime
  SOURCES buffer.cpp deadline.cpp device.cpp kernel.cpp kernel_cache.cpp module.cpp recipe.cpp reflect.cpp target.cpp
  USES lanework_build_id lanework_cuda lanework_interp lanework_passes ${XXHASH_LIBRARY} Threads::Threads)
target_include_directories(lanework_runtime PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_features(lanework_runtime PUBLIC cxx_std_20)
set_source_files_properties(device.cpp PROPERTIES COMPILE_DEFINITIONS LANEWORK_VERSION="${PROJECT_VERSION}")
# The kernel cache tells builds of the compiler apart by this id.
target_link_options(lanework_build_id INTERFACE LINKER:--build-id)
add_library(lanework::lanework ALIAS lanework_runtime)

# Temporary, until every part is there.
target_sources(lanework_runtime PRIVATE stand_ins.cpp)
target_link_libraries(lanework_runtime PUBLIC $<TARGET_NAME_IF_EXISTS:lanework_wgsl>
  $<TARGET_NAME_IF_EXISTS:lanework_front_wgsl> $<TARGET_NAME_IF_EXISTS:lanework_cpu>)
set(has_passes 1)
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/src/passes/CMakeLists.txt)
  add_library(lanework_passes INTERFACE)
  set(has_passes 0)
endif()
set_source_files_properties(stand_ins.cpp PROPERTIES COMPILE_DEFINITIONS
  "HAS_WGSL=$<OR:$<TARGET_EXISTS:lanework_wgsl>,$<TARGET_EXISTS:lanework_front_wgsl>>;HAS_CPU=$<TARGET_EXISTS:lanework_cpu>;HAS_PASSES=${has_passes}")

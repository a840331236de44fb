lanework_library(host_memory SOURCES host_memory.cpp USES lanework_ir)
lanework_library(build_id SOURCES build_id.cpp)
lanework_library(profile SOURCES profile.cpp USES lanework_ir)

lanework_library(runtime
  SOURCES buffer.cpp deadline.cpp device.cpp kernel.cpp kernel_cache.cpp module.cpp provided_buffers.cpp recipe.cpp slots.cpp
          reflect.cpp target.cpp texture.cpp textures.cpp tile_arguments.cpp variants.cpp
  USES lanework_back_hlsl lanework_back_wgsl lanework_build_id lanework_cpu lanework_cuda lanework_hlsl lanework_interp
       lanework_passes lanework_tile lanework_tile_ir lanework_wgsl ${LANEWORK_XXHASH_LIBRARY} Threads::Threads)
target_include_directories(lanework_runtime PRIVATE ${LANEWORK_XXHASH_INCLUDE_DIR})
target_compile_features(lanework_runtime PUBLIC cxx_std_20)
set_source_files_properties(device.cpp PROPERTIES COMPILE_DEFINITIONS LANEWORK_VERSION="${PROJECT_VERSION}")
# The kernel cache tells builds of the compiler apart by this id.
target_link_options(lanework_build_id INTERFACE LINKER:--build-id)

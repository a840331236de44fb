# Each shader becomes a string in shaders.h, named after its file.
set(strings "")
foreach(name epilogue matmul_cpu matmul_strip matmul_thin pack_panels q4_common q4_cpu q4_gpu
        q4_prepare)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${name}.wgsl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND strings "inline constexpr Shader ${name}{\"${name}.wgsl\", R\"wgsl(${text})wgsl\"};\n")
endforeach()
file(CONFIGURE OUTPUT generated/ops/shaders.h @ONLY CONTENT [[
#pragma once
#include "ops/kernels.h"
namespace lanework::ops::shaders {
@strings@}
]])

lanework_library(ops
  SOURCES batch_norm.cpp call.cpp kernels.cpp matmul.cpp matmul_cpu.cpp matmul_gpu.cpp matmul_thin.cpp norms.cpp
          products.cpp q4_0.cpp q4_matmul.cpp q4_tiled.cpp sparsemax.cpp
  USES lanework_check)
target_include_directories(lanework_ops SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# A fused multiply-add would round differently from the gguf package.
set_source_files_properties(q4_0.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

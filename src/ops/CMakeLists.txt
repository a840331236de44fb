lanework_library(ops
  SOURCES batch_norm.cpp call.cpp kernels.cpp matmul.cpp matmul_thin.cpp matmul_tiled.cpp moments.cpp norms.cpp
          q4_0.cpp q4_matmul.cpp q4_tiled.cpp q4_vector.cpp schedule.cpp sparsemax.cpp
  USES lanework_check)
# A fused multiply-add would round differently from the gguf package.
set_source_files_properties(q4_0.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

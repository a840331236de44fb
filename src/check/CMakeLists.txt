lanework_library(check
  SOURCES api.cpp bounds.cpp checker.cpp coverage.cpp findings.cpp names.cpp numbers.cpp race_wording.cpp scene.cpp
          shadow.cpp shared_memory.cpp tile_checker.cpp tile_tracer.cpp token_order.cpp tracer.cpp
  USES lanework_runtime)

# These files loop over every invocation at nearly every instruction.
set_source_files_properties(bounds.cpp numbers.cpp shared_memory.cpp PROPERTIES COMPILE_OPTIONS -O3)

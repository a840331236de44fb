lanework_library(check
  SOURCES api.cpp baseline.cpp bounds.cpp checker.cpp comments.cpp coverage.cpp findings.cpp float_sums.cpp guards.cpp
          inspector.cpp instrument.cpp ledger.cpp log.cpp names.cpp number_guards.cpp numbers.cpp phases.cpp
          race_wording.cpp sarif.cpp scene.cpp schedules.cpp screen.cpp shadow.cpp shadow_guards.cpp shared_memory.cpp
          tile_inspector.cpp tile_tracer.cpp token_order.cpp tracer.cpp watch.cpp
  USES lanework_runtime nlohmann_json::nlohmann_json)

# These files loop over every invocation at nearly every instruction.
set_source_files_properties(bounds.cpp numbers.cpp shared_memory.cpp tile_inspector.cpp PROPERTIES COMPILE_OPTIONS -O3)

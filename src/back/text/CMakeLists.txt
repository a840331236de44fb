lanework_library(back_text
  SOURCES code_writer.cpp inline_values.cpp namer.cpp outline.cpp recover_else_if.cpp recover_for_loops.cpp
          resolve_jumps.cpp transcribe.cpp
  USES lanework_ir fmt::fmt)

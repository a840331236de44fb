lanework_library(back_text
  SOURCES code_writer.cpp expressions.cpp inline_values.cpp literals.cpp namer.cpp names.cpp outline.cpp printer.cpp
          recover_else_if.cpp recover_for_loops.cpp resolve_jumps.cpp transcribe.cpp
  USES lanework_ir fmt::fmt)

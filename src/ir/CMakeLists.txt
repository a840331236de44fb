lanework_library(ir
  SOURCES builder.cpp check_limits.cpp choices.cpp clone.cpp constant.cpp constant_eval.cpp dump.cpp evaluate.cpp expand.cpp
          form.cpp formula.cpp log.cpp module.cpp op.cpp parser.cpp printer.cpp scanner.cpp tensor_cores.cpp
          textures.cpp tiles.cpp type.cpp type_parser.cpp verifier.cpp
  USES lanework_base)

# The interpreter spends its time in these loops, so they are vectorised even in a debug build.
set_source_files_properties(evaluate.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")

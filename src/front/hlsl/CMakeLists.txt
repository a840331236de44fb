lanework_library(hlsl
  SOURCES
    bit_intrinsics.cpp condition.cpp deduction.cpp emitter.cpp expander.cpp expression_parser.cpp files.cpp hlsl.cpp
    intrinsics.cpp layout.cpp lexer.cpp macro.cpp math_intrinsics.cpp memory.cpp memory_intrinsics.cpp number.cpp
    overloads.cpp parser.cpp predeclared.cpp preprocessor.cpp scope.cpp survey.cpp textures.cpp translate_call.cpp
    translate_expression.cpp translate_function.cpp translate_name.cpp translate_register.cpp translate_resource.cpp
    translate_statement.cpp translate_struct.cpp translate_template.cpp translate_type.cpp translate_variable.cpp
    translator.cpp types.cpp unity.cpp wave_intrinsics.cpp
  USES lanework_ir)

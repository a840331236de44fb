lanework_library(wgsl
  SOURCES
    aliasing.cpp binder.cpp builtins.cpp entry_points.cpp expression_parser.cpp flow_graph.cpp kernel.cpp
    lexer.cpp lower.cpp number.cpp parser.cpp predeclared.cpp resolve_attribute.cpp resolve_call.cpp
    resolve_expression.cpp resolve_operator.cpp resolve_stage_io.cpp resolve_statement.cpp resolve_type.cpp
    resolver.cpp textures.cpp types.cpp uniformity.cpp wgsl.cpp
  USES lanework_ir)

lanework_library(tile_ir
  SOURCES arithmetic.cpp bytecode.cpp listing.cpp memory.cpp operations.cpp pointers.cpp tile_ir.cpp translator.cpp
  USES lanework_ir)

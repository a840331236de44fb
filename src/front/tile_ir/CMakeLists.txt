lanework_library(tile_ir
  SOURCES arithmetic.cpp bytecode.cpp listing.cpp memory.cpp messages.cpp operations.cpp pointers.cpp tile_ir.cpp
          translator.cpp variables.cpp
  USES lanework_tile)

lanework_library(interp
  SOURCES control.cpp device.cpp interleaving.cpp layout.cpp machine.cpp memory.cpp planner.cpp subgroup.cpp
          tile_machine.cpp tile_operations.cpp
  USES lanework_ir lanework_host_memory)

# The loops over invocations are too slow unless they are vectorised, so optimise them even in a debug build.
set_source_files_properties(control.cpp machine.cpp memory.cpp subgroup.cpp tile_machine.cpp tile_operations.cpp
                            PROPERTIES COMPILE_OPTIONS -O3)

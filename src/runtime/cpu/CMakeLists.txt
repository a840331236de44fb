lanework_library(cpu
  SOURCES bands.cpp compile.cpp device.cpp executable.cpp explain.cpp host_target.cpp loaded_code.cpp plugin_loader.cpp private_tallies.cpp shares.cpp workers.cpp
  USES lanework_back_llvm lanework_build_id lanework_host_memory ${CMAKE_DL_LIBS} Threads::Threads)

lanework_library(cpu
  SOURCES compile.cpp cores.cpp device.cpp drafting.cpp executable.cpp explain.cpp loaded_code.cpp openmp.cpp
          plugin_loader.cpp schedule/bands.cpp schedule/privatized_reductions.cpp schedule/processor.cpp
          schedule/schedule.cpp schedule/shares.cpp targets.cpp versions.cpp workers.cpp
  USES lanework_back_llvm lanework_build_id lanework_host_memory lanework_profile ${CMAKE_DL_LIBS} Threads::Threads)

# The installed program finds the plugin by a relative path, so that the prefix can move.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(plugin_loader.cpp PROPERTIES COMPILE_DEFINITIONS LANEWORK_BIN_TO_LIB="${bin_to_lib}")

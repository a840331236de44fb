find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)

lanework_library(cpu
  SOURCES compile.cpp device.cpp executable.cpp host_target.cpp loaded_code.cpp plugin_loader.cpp workers.cpp
  USES lanework_back_llvm lanework_build_id lanework_host_memory ${PTHREADPOOL_LIBRARY} ${CMAKE_DL_LIBS} Threads::Threads)

lanework_library(cuda
  SOURCES context.cpp device.cpp driver.cpp nvrtc.cpp shared_library.cpp timer.cpp
  USES lanework_back_cuda lanework_passes Threads::Threads ${CMAKE_DL_LIBS})

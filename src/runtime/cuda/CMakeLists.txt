lanework_library(cuda
  SOURCES assembler_bug.cpp context.cpp device.cpp driver.cpp nvrtc.cpp shared_library.cpp tensor_map.cpp timer.cpp upload.cpp
  USES lanework_back_cuda lanework_passes Threads::Threads ${CMAKE_DL_LIBS})

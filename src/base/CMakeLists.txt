lanework_library(base
  SOURCES defaults_comments.cpp diagnostic.cpp environment.cpp error.cpp fault.cpp file.cpp loader.cpp
          process_exit.cpp scalar.cpp source.cpp texel_format.cpp unicode.cpp wording.cpp
  USES fmt::fmt ${LANEWORK_UTF8PROC_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(lanework_base PRIVATE ${LANEWORK_UTF8PROC_INCLUDE_DIR})
if(LANEWORK_ICONV_LIBRARY)
  target_link_libraries(lanework_base PRIVATE ${LANEWORK_ICONV_LIBRARY})
endif()

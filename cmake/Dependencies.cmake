# Finds what the build needs, and names all that is missing at once.

set(missing_packages "")

# lanework_need(DEBIAN_PACKAGE CONDITION...)
macro(lanework_need package)
  if(NOT (${ARGN}))
    list(APPEND missing_packages ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)

find_package(fmt QUIET)
lanework_need(libfmt-dev fmt_FOUND)
# The C library has iconv. But where GNU's stands beside fmt, as in conda, its header is the one that is found.
find_library(LANEWORK_ICONV_LIBRARY iconv HINTS ${fmt_DIR}/../..)

find_path(LANEWORK_UTF8PROC_INCLUDE_DIR utf8proc.h)
find_library(LANEWORK_UTF8PROC_LIBRARY utf8proc)
lanework_need(libutf8proc-dev LANEWORK_UTF8PROC_INCLUDE_DIR AND LANEWORK_UTF8PROC_LIBRARY)

find_path(LANEWORK_XXHASH_INCLUDE_DIR xxhash.h)
find_library(LANEWORK_XXHASH_LIBRARY NAMES libxxhash.a xxhash)
lanework_need(libxxhash-dev LANEWORK_XXHASH_INCLUDE_DIR AND LANEWORK_XXHASH_LIBRARY)
find_package(nlohmann_json QUIET)
lanework_need(nlohmann-json3-dev nlohmann_json_FOUND)

include(${CMAKE_CURRENT_LIST_DIR}/Llvm.cmake)
if(SKBUILD)
  # pip hides warnings, so nobody would learn that the package has no cpu device.
  lanework_need(llvm-19-dev TARGET lanework_llvm_libraries)
elseif(NOT TARGET lanework_llvm_libraries)
  message(WARNING "LLVM was not found (Debian: any of llvm-19-dev to llvm-22-dev), so this build has no cpu device")
endif()

find_package(CLI11 QUIET)
find_package(PNG 1.6 QUIET)
if(PROJECT_IS_TOP_LEVEL)
  lanework_need(libcli11-dev CLI11_FOUND)
  lanework_need(libpng-dev PNG_FOUND)
  if(LANEWORK_TESTS)
    find_package(GTest QUIET)
    lanework_need(libgtest-dev GTest_FOUND)
  endif()
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "lanework cannot be built without some libraries. On Debian or Ubuntu, install them with\n"
                      "  sudo apt-get install ${missing_packages}\n"
                      "Any LLVM from 19 to 22 will do.\n")
endif()

#include "aot/embedded_files.h"

#define EMBED(name, path)                                                                          \
  asm(".pushsection .rodata; .balign 8; lanework_" #name ": .incbin \"" path "\"; lanework_" #name \
      "_end: .popsection");                                                                        \
  extern "C" [[gnu::visibility("hidden")]] const char lanework_##name[], lanework_##name##_end[];  \
  std::string_view lanework::aot::name() { return {lanework_##name, lanework_##name##_end}; }

EMBED(common_header, LANEWORK_EMBEDDED_SOURCES "/common.h")
EMBED(portable_bitcode, LANEWORK_BITCODE "/portable.bc")
EMBED(x86_64_bitcode, LANEWORK_BITCODE "/x86_64.bc")
EMBED(aarch64_bitcode, LANEWORK_BITCODE "/aarch64.bc")

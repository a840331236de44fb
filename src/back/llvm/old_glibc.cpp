// LLVM's static libraries call arc4random, which came with glibc 2.36. It alone would keep a wheel from
// Ubuntu 22.04, so the plugin has its own.
#include <cstdint>
#include <random>

extern "C" uint32_t arc4random() noexcept { return std::random_device()(); }

// LLVM's static libraries call arc4random, which was added in glibc 2.36. That alone would stop the wheel
// from running on Ubuntu 22.04, so the plugin defines its own.
#include <cstdint>
#include <random>

extern "C" uint32_t arc4random() noexcept { return std::random_device()(); }

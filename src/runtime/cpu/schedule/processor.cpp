#include "runtime/cpu/schedule/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
extern "C" unsigned long getauxval(unsigned long type) noexcept;
#endif

namespace lanework::cpu {
namespace {

using namespace feature;

[[maybe_unused]] Features if_set(uint64_t word, int bit, Features features) {
  return (word >> bit & 1) != 0 ? features : 0;
}

#if defined(__x86_64__)

struct Leaf {
  Leaf(uint32_t number, uint32_t subleaf) { __get_cpuid_count(number, subleaf, &a, &b, &c, &d); }
  uint32_t a = 0, b = 0, c = 0, d = 0;
};

/// Whether the operating system saves these parts of the register state.
bool is_saved(uint32_t parts) {
  uint32_t low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return (low & parts) == parts;
}

Features detect() {
  const Leaf basic(1, 0);
  const Leaf extended(7, 0);
  const uint32_t latest = extended.a >= 1 ? Leaf(7, 1).a : 0;
  Features found = if_set(basic.c, 20, kSse42) | if_set(basic.c, 23, kPopcnt) | if_set(extended.b, 3, kBmi) |
                   if_set(extended.b, 8, kBmi2) | if_set(Leaf(0x80000001, 0).c, 5, kLzcnt);
  if ((basic.c & bit_OSXSAVE) == 0 || !is_saved(0x06)) return found;
  found |= if_set(basic.c, 28, kAvx) | if_set(basic.c, 12, kFma) | if_set(basic.c, 29, kF16c) |
           if_set(extended.b, 5, kAvx2) | if_set(latest, 4, kAvxVnni);
  if (!is_saved(0xE6)) return found;
  return found | if_set(extended.b, 16, kAvx512F) | if_set(extended.b, 31, kAvx512Vl) |
         if_set(extended.b, 28, kAvx512Cd) | if_set(extended.b, 30, kAvx512Bw) |
         if_set(extended.c, 11, kAvx512Vnni) | if_set(extended.c, 14, kAvx512Vpopcntdq) |
         if_set(latest, 5, kAvx512Bf16);
}

#elif defined(__aarch64__)

Features detect() {
  constexpr unsigned long kHardwareCapabilities = 16;  // AT_HWCAP
  const uint64_t word = getauxval(kHardwareCapabilities);
  return kNeon | if_set(word, 8, kLse) | if_set(word, 10, kFp16) | if_set(word, 20, kDotProduct);
}

#else

Features detect() { return 0; }

#endif

}  // namespace

Features processor_features() {
  static Features known = 0;  // In a virtual machine, CPUID takes tens of microseconds.
  constexpr Features kIsKnown = 1U << 31;
  Features features = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (features == 0) __atomic_store_n(&known, features = detect() | kIsKnown, __ATOMIC_RELAXED);
  return features & ~kIsKnown;
}

#if defined(__aarch64__)

DefaultFloatingPoint::DefaultFloatingPoint() {
  asm volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr" : "=r"(control_), "=r"(status_) : : "memory");
}

DefaultFloatingPoint::~DefaultFloatingPoint() {
  asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(control_), "r"(status_) : "memory");
}

#elif defined(__x86_64__)

// Kernels use no x87, whose state is ten times slower to save. MXCSR holds the status too.
DefaultFloatingPoint::DefaultFloatingPoint() : control_(__builtin_ia32_stmxcsr()) {
  constexpr uint32_t kExceptionsMasked = 0x1F80;
  __builtin_ia32_ldmxcsr(kExceptionsMasked);
}

DefaultFloatingPoint::~DefaultFloatingPoint() { __builtin_ia32_ldmxcsr(control_); }

#else

DefaultFloatingPoint::DefaultFloatingPoint() = default;
DefaultFloatingPoint::~DefaultFloatingPoint() = default;

#endif

}  // namespace lanework::cpu

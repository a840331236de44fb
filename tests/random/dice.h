#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace lanework::random {

/// Random choices that depend only on the seed. The standard distributions differ between libraries.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint32_t word() { return static_cast<uint32_t>(engine_() >> 32); }
  uint32_t below(uint64_t bound) { return static_cast<uint32_t>(word() % bound); }
  /// Both ends are included.
  uint32_t between(uint32_t low, uint32_t high) { return low + below(high - low + 1); }
  bool percent(uint32_t chance) { return below(100) < chance; }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <typename T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace lanework::random

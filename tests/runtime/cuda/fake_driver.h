// A libcuda.so.1 that does no work, for GPUs and drivers that no test machine has.
#pragma once

#include <string>

struct FakeDriver {
  int version = 13000;
  int capability = 90;
  bool has_memory_pools = true;
  /// A word for each call of note. That of a call which would spoil a capture ends in '!'.
  std::string calls;
};

extern "C" __attribute__((visibility("default"))) FakeDriver* fake_driver();

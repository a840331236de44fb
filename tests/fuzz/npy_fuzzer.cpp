// Reads any bytes as a .npy file, for bindings of many types. A refusal is the only failure allowed.
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "cli/npy_buffer.h"
#include "lanework/lanework.h"

namespace lanework::cli {
namespace {

constexpr const char* kBindings = R"(
enable f16;
struct Particle { position: vec3f, id: u32, spin: mat2x3<f16> }
struct Cloud { count: atomic<i32>, particles: array<Particle> }
struct Wrapped { data: array<vec3i> }
struct Pair { a: f32, b: u32 }
@group(0) @binding(0) var<storage> floats: array<f32>;
@group(0) @binding(1) var<storage> words: array<vec4u>;
@group(0) @binding(2) var<storage> halves: array<f16, 5>;
@group(0) @binding(3) var<storage> matrices: array<mat3x3f>;
@group(0) @binding(4) var<storage> particles: array<Particle>;
@group(0) @binding(5) var<storage, read_write> cloud: Cloud;
@group(0) @binding(6) var<storage> wrapped: Wrapped;
@group(0) @binding(7) var<storage> pairs: array<Pair>;
)";

template <typename Work>
void allow_refusal(Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::InvalidCall) throw;
  }
}

std::vector<std::byte> data_of(const std::string& bytes, uint64_t window_bytes) {
  std::istringstream file(bytes);
  npy::Reader reader(file, window_bytes);
  std::vector<std::byte> data(reader.array().bytes());
  reader.read(data);
  return data;
}

void fuzz(const std::string& bytes) {
  static const Module module = Module::from_wgsl(kBindings);
  static const Device device("interp");
  allow_refusal([&] {
    if (data_of(bytes, 24) != data_of(bytes, 1 << 20)) std::abort();
    for (const Binding& binding : module.bindings()) {
      std::istringstream file(bytes);
      allow_refusal([&] { load_npy(file, *binding.type, device); });
    }
  });
}

}  // namespace
}  // namespace lanework::cli

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lanework::cli::fuzz(std::string(data, data + size));
  return 0;
}

#include "conformance/scale.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <chrono>

#include "lanework/lanework.h"
#include "support/workers.h"

namespace lanework::conformance {
namespace {

/// Generates a shader of about this size: a call chain of functions with loops, branches and barriers.
std::string shader_of(size_t bytes) {
  std::string text =
      "var<workgroup> tile: array<vec4f, 64>;\nfn step0(lane: u32, n: u32) -> f32 { return 0; }\n";
  size_t last = 0;
  for (; text.size() < bytes; ++last) {
    text += fmt::format(R"(fn step{0}(lane: u32, n: u32) -> f32 {{
  var sum = vec4f(step{1}(lane, n), {0}.5, 0, 1);
  for (var i = 0u; i < n; i++) {{
    if (lane + i) % 3 == 0 && sum.x < {0} {{ tile[lane] = fma(sum.wzyx, sum, vec4(0.25)); }}
    workgroupBarrier();
    sum += normalize(tile[(lane + i) & 63]) * f32(i);
  }}
  return dot(sum, sum);
}}
)",
                        last + 1, last);
  }
  return text + fmt::format(
                    "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) lane: u32) {{ "
                    "step{}(lane, 8); }}\n",
                    last);
}

}  // namespace

std::string measure_validation() {
  std::string table = "| validate | seconds | peak MiB |\n|----------|--------:|---------:|\n";
  for (const size_t mebibytes : {1, 10}) {
    // Use a separate process, so that the peak memory is this shader's alone.
    table += test::check_in_workers(1, 1,
                                    [&](size_t) {
                                      std::string text = shader_of(mebibytes << 20);
                                      const auto start = std::chrono::steady_clock::now();
                                      Module::from_wgsl(std::move(text));
                                      const std::chrono::duration<double> taken =
                                          std::chrono::steady_clock::now() - start;
                                      rusage usage{};
                                      getrusage(RUSAGE_SELF, &usage);
                                      return fmt::format("| {:>4} MiB | {:>7.2f} | {:>8} |", mebibytes,
                                                         taken.count(), usage.ru_maxrss >> 10);
                                    })[0] +
             "\n";
  }
  return table;
}

}  // namespace lanework::conformance

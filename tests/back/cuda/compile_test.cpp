// NVRTC must accept whatever the back end prints. This needs no GPU.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>

#include "lanework/lanework.h"
#include "random/generate.h"
#include "random/loops.h"
#include "runtime/cuda/nvrtc.h"
#include "support/shared.h"

namespace lanework {
namespace {

constexpr int kTuring = 75;
constexpr int kHopper = 90;

class CudaCompiles : public testing::Test {
 protected:
  void SetUp() override {
    try {
      nvrtc_.emplace();
    } catch (const Error& error) {
      const char* chosen = std::getenv("LANEWORK_NVRTC");
      ASSERT_TRUE(chosen == nullptr || *chosen == '\0') << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  void expect_compiles(const Module& module, const KernelOptions& options = {},
                       int capability = kHopper) const {
    try {
      const std::string image = nvrtc_->compile(module.emit(Format::Cuda, options), capability);
      EXPECT_TRUE(image.starts_with("\177ELF")) << module.name();
    } catch (const Error& error) {
      ADD_FAILURE() << module.name() << ": " << error.what();
    }
  }

  void expect_folder_compiles(const std::filesystem::path& folder) const {
    int count = 0;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      if (file.path().extension() != ".wgsl") continue;
      expect_compiles(Module::load(file.path()));
      ++count;
    }
    EXPECT_GT(count, 0);
  }

  /// A kernel over `data`, an array of a scalar type, with its index in `i`.
  static Module kernel(std::string_view type, std::string_view body, std::string_view declarations = "") {
    return Module::from_wgsl(fmt::format(R"(enable f16; enable subgroups; {}
      @group(0) @binding(0) var<storage, read_write> data: array<{}>;
      @compute @workgroup_size(5, 1, 100) fn main(@builtin(local_invocation_index) i: u32) {{ {} }})",
                                         declarations, type, body));
  }

  std::optional<cuda::Nvrtc> nvrtc_;
};

TEST_F(CudaCompiles, Examples) { expect_folder_compiles(LANEWORK_SOURCE_DIR "/examples"); }

TEST_F(CudaCompiles, Seeds) {
  FIND_SHARED_OR_SKIP(folder, "seeds");
  expect_folder_compiles(folder);
}

TEST_F(CudaCompiles, Cases) {
  FIND_SHARED_OR_SKIP(folder, "cases");
  expect_folder_compiles(folder);
}

TEST_F(CudaCompiles, ASampleOfTheExecutionCorpus) {
  constexpr int kStride = 29;
  FIND_SHARED_OR_SKIP(path, "conformance/wgsl_execution.jsonl");
  std::ifstream lines(path);
  int index = 0;
  for (std::string line; std::getline(lines, line); ++index) {
    if (index % kStride != 0) continue;
    const auto entry = nlohmann::json::parse(line);
    if (line.find("atomic_vec2u_min_max") != std::string::npos) continue;  // Not supported.
    KernelOptions options{.entry = entry["entry"]};
    if (entry.contains("constants")) entry["constants"].get_to(options.overrides);
    expect_compiles(Module::from_wgsl(entry["source"], entry["name"]), options);
  }
  EXPECT_GT(index, 0);
}

TEST_F(CudaCompiles, RandomPrograms) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Module module =
        Module::from_wgsl(random::render(random::generate(seed)), fmt::format("seed {}", seed));
    expect_compiles(module, {.strict = seed % 2 == 0});
  }
}

TEST_F(CudaCompiles, RandomLoops) {
  for (uint64_t seed = 0; seed < 5; ++seed)
    expect_compiles(
        Module::from_wgsl(random::render(random::generate_loops(seed)), fmt::format("seed {}", seed)));
}

TEST_F(CudaCompiles, AProgramThatRunsTheAssemblerOutOfPredicates) {
  expect_compiles(Module::from_wgsl(random::render(random::generate(2403))), {.strict = true});
}

TEST_F(CudaCompiles, SubgroupOperationsOnEveryTypeForOldAndNewGpus) {
  constexpr std::string_view kBody = R"(
    var x = data[i];
    if x > 2 { return; }
    x = subgroupAdd(x) + subgroupMul(x) + subgroupMin(x) + subgroupMax(x) + subgroupBroadcastFirst(x);
    x = subgroupInclusiveAdd(x) + subgroupExclusiveMul(x) + subgroupShuffle(x, i / 2);
    if subgroupElect() || subgroupAll(x > 1) || subgroupBallot(x > 3).x == 5 { data[i] = x; })";
  for (const char* type : {"i32", "u32", "f32", "f16"}) {
    const Module module = kernel(type, kBody, "diagnostic(off, subgroup_uniformity);");
    for (const int capability : {kTuring, kHopper}) expect_compiles(module, {}, capability);
  }
}

TEST_F(CudaCompiles, NamesThatMeanSomethingInCuda) {
  std::string body;
  for (const char* name :
       {"int", "float", "threadIdx", "blockIdx", "warpSize", "NAN", "CUDARTAPI", "fminf", "at",
        "cudaStreamDefault", "unix", "_Bool", "a__b", "größe", "first_workgroup", "to_u32"}) {
    body += fmt::format("let {0} = min(data[i], f32(u32(data[i + 1]))); data[i] = {0} * {0}; ", name);
  }
  expect_compiles(kernel("f32", body));
}

TEST_F(CudaCompiles, TheLargestMemories) {
  expect_compiles(kernel("u32", "tile[data[i]] = i; workgroupBarrier(); data[i] = tile[i];",
                         "var<workgroup> tile: array<u32, 16384>;"));
  expect_compiles(kernel("u32", "var mine: array<u32, 16000>; mine[data[i]] = i; data[i] = mine[i];"));
}

TEST_F(CudaCompiles, DeepNesting) {
  constexpr int kFunctions = 4;
  constexpr int kDepthOfEach = 100;
  std::string functions = "fn f0() { data[0] = 1; }";
  for (int f = 1; f <= kFunctions; ++f) {
    functions += fmt::format("fn f{}() {{", f);
    for (int level = 0; level < kDepthOfEach; ++level)
      functions += fmt::format("if data[{0}] > 1 {{ data[{0}]++;", level);
    functions += fmt::format("f{}(); {} }}", f - 1, std::string(kDepthOfEach, '}'));
  }
  expect_compiles(kernel("u32", fmt::format("f{}();", kFunctions), functions));
}

TEST_F(CudaCompiles, ToPtxForAGpuThatIsNewerThanNvrtc) {
  const std::string image = nvrtc_->compile(kernel("u32", "data[i] = i;").emit(Format::Cuda), 990);
  EXPECT_NE(image.find(".entry main_kernel"), std::string::npos);
}

}  // namespace
}  // namespace lanework

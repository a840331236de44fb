#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <limits>
#include <thread>

#include "lanework/lanework.h"

namespace lanework {
namespace {

using namespace std::chrono_literals;
using Kind = Error::Kind;
using Words = std::vector<uint32_t>;

constexpr const char* kSource = R"(
enable f16;
struct Item { position: vec3f, id: u32, turn: mat2x3<f16> }
struct List { count: atomic<u32>, items: array<Item> }
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(1) @binding(0) var<storage, read_write> list: List;
@group(0) @binding(0) var<uniform> limit: vec4u;
@id(7) override factor: u32 = 2;
override width: i32 = 4;
override negate: bool = false;
override half: f16;

@compute @workgroup_size(width) fn scale(@builtin(global_invocation_id) id: vec3u) {
  output[id.x] = select(input[id.x] * factor, ~input[id.x], negate);
}
@compute @workgroup_size(1, 2) fn count() { atomicAdd(&list.count, limit.x + u32(half)); }
@compute @workgroup_size(1) fn spin() { while output[0] == 0 { output[1]++; } }
)";

template <typename Work>
void expect_error(Kind kind, const std::string& message, Work&& work) {
  try {
    work();
    ADD_FAILURE() << "no error; expected: " << message;
  } catch (const Error& error) {
    EXPECT_EQ(error.what(), message);
    EXPECT_EQ(error.kind(), kind) << message;
  }
}

Module sample() { return Module::from_wgsl(kSource, "sample"); }

TEST(Texture, HoldsJustItsTexelsAndSharesThemWithItsLevels) {
  const Device device("interp");
  const Texture texture(device, {.format = "rgb8unorm", .width = 5, .height = 3, .layers = 2, .levels = 3});
  ASSERT_EQ(texture.size(), 3 * 2 * (5 * 3 + 2 + 1));
  EXPECT_EQ(texture.level(1).shape(), (TextureShape{"rgb8unorm", 2, 1, 1, 2}));
  texture.level(2).write(0, std::vector<std::byte>(6, std::byte{7}));
  std::vector<uint8_t> expected(texture.size());
  std::fill(expected.end() - 6, expected.end(), 7);
  EXPECT_EQ(texture.to_vector<uint8_t>(), expected);

  expect_error(Kind::InvalidCall, "there is no level 3: the texture has 3 levels", [&] { texture.level(3); });
  expect_error(Kind::InvalidCall, "a texture of that shape takes 16 bytes, but the buffer has 12",
               [&] { Texture(Buffer(device, 12), {"r32float", 2, 2}); });
  expect_error(Kind::InvalidCall, "a texture of 4x4 has from 1 to 3 levels, not 4",
               [&] { Texture(device, {.format = "r8unorm", .width = 4, .height = 4, .levels = 4}); });
  expect_error(Kind::InvalidCall,
               "a texture of 65536x65536 is over the limit of 2147483647 texels in 'r8unorm'",
               [&] { Texture(device, {"r8unorm", 65536, 65536}); });
}

TEST(Module, ReflectsEntryPointsAndOverrides) {
  const Module module = sample();
  ASSERT_EQ(module.entry_points().size(), 3U);
  EXPECT_EQ(module.entry_point("scale").workgroup_size, (std::array<uint32_t, 3>{0, 1, 1}));
  EXPECT_EQ(module.entry_point("count").workgroup_size, (std::array<uint32_t, 3>{1, 2, 1}));
  EXPECT_EQ(module.entry_point("spin").bindings, Words{1});
  EXPECT_EQ(module.override("7").name, "factor");
  EXPECT_EQ(module.override("half").type, ScalarType::F16);
  EXPECT_FALSE(module.override("half").has_default);
}

TEST(Module, ReflectsLayoutsThatOutliveIt) {
  const std::shared_ptr<const Type> list = sample().bindings().at(2).type;
  EXPECT_EQ(list->members.at(0).type->kind, Type::Kind::Atomic);
  EXPECT_EQ(list->members.at(1).offset, 16U);
  const Type& items = *list->members.at(1).type;
  EXPECT_EQ(items.name, "array<Item>");
  EXPECT_EQ(items.count, 0U);
  EXPECT_EQ(items.stride, 32U);
  EXPECT_EQ(items.element->members.at(1).offset, 12U);
  EXPECT_EQ(items.element->members.at(2).type->stride, 8U);
}

TEST(Module, ASharedPlaceMeansTheEntryPointsOwnBinding) {
  const Module module = sample();
  EXPECT_EQ(module.binding("0:0", module.entry_point("scale")).name, "input");
  EXPECT_EQ(module.binding({0, 0}, module.entry_point("count")).name, "limit");
}

TEST(Module, RendersErrorsAndWarnings) {
  try {
    Module::from_wgsl("const a = 1;\nconst b = nothing;", "bad");
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Kind::InvalidKernel);
    EXPECT_TRUE(std::string_view(error.what()).starts_with("bad:2:11: error: ")) << error.what();
  }
  const Module warned = Module::from_wgsl("diagnostic(off, no_such_rule);", "odd");
  ASSERT_EQ(warned.warnings().size(), 1U);
  EXPECT_TRUE(warned.warnings()[0].starts_with("odd:1:17: warning: ")) << warned.warnings()[0];
}

TEST(Module, RefusesAByteOrderMarkAndAHugeSource) {
  EXPECT_THROW(Module::from_wgsl("\xEF\xBB\xBF"), Error);
  expect_error(Kind::InvalidKernel, "big: error: the source is larger than the limit of 16 MiB",
               [] { Module::from_wgsl(std::string((16 << 20) + 1, ' '), "big"); });
}

TEST(Kernel, RefusesWrongOptions) {
  const auto refused = [module = sample()](const KernelOptions& options, const std::string& message) {
    expect_error(Kind::InvalidCall, message, [&] { Kernel(Device("interp"), module, options); });
  };
  refused({}, "'sample' has 3 compute entry points, 'scale', 'count' and 'spin'; name one");
  refused({"scael"}, "'sample' has no entry point 'scael'; did you mean 'scale'?");
  refused({"count"}, "override 'half' has no default, so it needs a value of type f16");
  refused({"count", {{"half", 65520}}}, "override 'half' has type f16, which cannot hold 65520");
  refused({"scale", {{"facter", 1}}}, "'sample' has no override 'facter'; did you mean 'factor'?");
  refused({"scale", {{"factor", -1}}}, "override 'factor' has type u32, which cannot hold -1");
  refused({"scale", {{"width", 1.5}}}, "override 'width' has type i32, which cannot hold 1.5");
  refused({"scale", {{"negate", 2}}}, "override 'negate' has type bool, which cannot hold 2");
  refused({"scale", {{"factor", 1}, {"7", 1}}}, "override 'factor' is set twice, by its name and by its id");
  refused({.entry = "scale", .subgroup_size = 2},
          "the subgroup size must be a power of two from 4 to 128, not 2");
  refused({.entry = "scale", .lanes = 12}, "the number of lanes must be a power of two up to 128, not 12");
}

TEST(Device, RefusesAnUnknownName) {
  expect_error(Kind::InvalidCall, "unknown device 'metal'; the devices are 'cpu', 'cuda' and 'interp'",
               [] { Device("metal"); });
}

class OnHost : public testing::TestWithParam<const char*> {
 protected:
  Device device_{GetParam()};
  Module module_ = sample();
  Kernel scale_{device_, module_, {"scale"}};
  Buffer input_ = Buffer::from(device_, Words{1, 2, 3, 4});
  Buffer output_{device_, 16};
};

INSTANTIATE_TEST_SUITE_P(, OnHost, testing::Values("interp", "cpu"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(OnHost, BuffersStartZeroedAndCheckRanges) {
  for (const uint64_t size : {0, 12, 3 << 20})
    EXPECT_EQ(Buffer(device_, size).to_vector<uint32_t>(), Words(size / 4));
  std::array<std::byte, 8> bytes{};
  expect_error(Kind::InvalidCall, "cannot read 8 bytes at offset 9 of a buffer of 16 bytes",
               [&] { output_.read(9, bytes); });
  EXPECT_THROW(output_.write(std::numeric_limits<uint64_t>::max() - 3, bytes), Error);
  expect_error(Kind::Unavailable,
               "out of memory: the " + device_.name() + " device cannot allocate 1152921504606846976 bytes",
               [&] { Buffer(device_, uint64_t{1} << 60); });
}

TEST_P(OnHost, BindsByNameOrPlaceAndIgnoresWhatIsUnused) {
  scale_.dispatch({1}, {{"output", output_}, {{0, 0}, input_}, {"list", input_}});
  EXPECT_EQ(output_.to_vector<uint32_t>(), (Words{2, 4, 6, 8}));
}

TEST_P(OnHost, AppliesOverrides) {
  const Kernel kernel(device_, module_, {"scale", {{"7", 10}, {"width", 3}}});
  EXPECT_EQ(kernel.workgroup_size(), (std::array<uint32_t, 3>{3, 1, 1}));
  kernel.dispatch({1}, {{"input", input_}, {"output", output_}});
  EXPECT_EQ(output_.to_vector<uint32_t>(), (Words{10, 20, 30, 0}));
}

TEST_P(OnHost, NoWorkgroupsDoNothing) {
  scale_.dispatch({1, 0}, {{"input", input_}, {"output", output_}});
  EXPECT_EQ(output_.to_vector<uint32_t>(), Words(4));
}

TEST_P(OnHost, RefusesWrongArgumentsBeforeWriting) {
  const auto refused = [&](std::vector<Argument> arguments, const std::string& message) {
    arguments.push_back({"output", output_});
    expect_error(Kind::InvalidCall, message, [&] { scale_.dispatch({1}, arguments); });
  };
  refused({}, "binding 'input' (0:0) is missing: 'scale' needs a buffer of array<u32>");
  refused({{"inptu", input_}}, "'sample' has no binding 'inptu'; did you mean 'input'?");
  refused({{"input", input_}, {"0:1", input_}}, "binding 'output' (0:1) is given twice");
  refused({{"input", Buffer(device_, 3)}},
          "binding 'input' (0:0) is too small: it has 3 bytes, but array<u32> needs at least 4");
  refused({{"input", Buffer(device_, (uint64_t{4} << 30) + 4)}},
          "binding 'input' (0:0) has 4294967300 bytes, over the limit of 4 GiB a binding");
  const Device other(device_.name() == "cpu" ? "interp" : "cpu");
  refused({{"input", Buffer(other, 16)}}, "binding 'input' (0:0) is given a buffer on the " + other.name() +
                                              " device, but the kernel is on the " + device_.name() +
                                              " device");
  EXPECT_EQ(output_.to_vector<uint32_t>(), Words(4));
}

TEST_P(OnHost, ATimeoutEndsOnlyItsOwnDispatch) {
  const Kernel spin(device_, module_, {"spin"});
  scale_.dispatch({1}, {{"input", input_}, {"output", input_}}, {.timeout = 1e300s});
  for (int i = 0; i < 2; ++i) {
    expect_error(Kind::Cancelled, "'spin' timed out after 0.01 s",
                 [&] { spin.dispatch({4}, {{"output", output_}}, {.timeout = 10ms}); });
  }
  scale_.dispatch({1}, {{"input", input_}, {"output", output_}}, {.timeout = 1h});
  EXPECT_EQ(output_.to_vector<uint32_t>(), (Words{4, 8, 12, 16}));
}

TEST_P(OnHost, AStopTokenEndsADispatch) {
  const Kernel spin(device_, module_, {"spin"});
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(10ms);
    stop.request_stop();
  });
  for (int i = 0; i < 2; ++i) {  // The second is stopped before it starts.
    expect_error(Kind::Cancelled, "'spin' was cancelled", [&] {
      spin.dispatch({4}, {{"output", output_}}, {.timeout = 1h, .stop = stop.get_token()});
    });
  }
}

TEST_P(OnHost, ATimeoutWorksAfterAFork) {
  const Kernel spin(device_, module_, {"spin"});
  const auto times_out = [&] {
    try {
      spin.dispatch({1}, {{"output", output_}}, {.timeout = 5ms});
    } catch (const Error& error) {
      return error.kind() == Kind::Cancelled;
    }
    return false;
  };
  ASSERT_TRUE(times_out());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(times_out() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_P(OnHost, ThreadsShareAModuleAndAKernel) {
  std::vector<std::jthread> threads;
  for (uint32_t factor = 1; factor <= 4; ++factor) {
    threads.emplace_back([this, factor] {
      const Device device(GetParam());
      const Kernel own(device, module_, {"scale", {{"factor", factor}}});
      const Buffer middle(device, 16);
      const Buffer last(device, 16);
      for (int i = 0; i < 200; ++i) {
        own.dispatch({1}, {{"input", input_}, {"output", middle}}, {.timeout = 1h});
        scale_.dispatch({1}, {{"input", middle}, {"output", last}});
        ASSERT_EQ(last.to_vector<uint32_t>()[3], 8 * factor);
      }
    });
  }
}

TEST_P(OnHost, AKernelKeepsAliveWhatItNeeds) {
  const Kernel kernel(Device(GetParam()), sample(), {"count", {{"half", 2}}});
  const Buffer list(device_, 48);
  kernel.dispatch({5}, {{"list", list}, {"limit", input_}});
  EXPECT_EQ(kernel.entry_point().name, "count");
  EXPECT_EQ(list.to_vector<uint32_t>()[0], 30U);
}

}  // namespace
}  // namespace lanework

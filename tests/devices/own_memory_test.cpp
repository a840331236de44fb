// Buffers that the caller holds, constants, and the caller's own flag and stream.
#include <array>

#include "support/device_test.h"

namespace lanework {
namespace {

using Words = std::vector<uint32_t>;

Kernel scaler(const Device& device) {
  return {device, Module::from_wgsl(R"(
    @group(0) @binding(0) var<uniform> factor: u32;
    @group(0) @binding(1) var<storage, read_write> pairs: array<vec2u>;
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { pairs[i] *= factor; })")};
}

Buffer constant(uint32_t word) { return Buffer::constant(std::as_bytes(std::span(&word, 1))); }

template <typename Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

DEVICE_SUITE(Constants);

TEST_P(Constants, ServeAnyDeviceButCannotBeWritten) {
  const Kernel kernel = scaler(device());
  const Buffer pairs = Buffer::from(device(), Words{1, 2, 3, 4});
  kernel.dispatch({1}, {{"factor", constant(3)}, {"pairs", pairs}});
  EXPECT_TRUE(kernel.check({1}, {{"factor", constant(2)}, {"pairs", pairs}}).findings.empty());
  EXPECT_EQ(pairs.to_vector<uint32_t>(), (Words{6, 12, 18, 24}));
  EXPECT_EQ(error_of([&] { kernel.dispatch({1}, {{"factor", pairs}, {"pairs", constant(1)}}); }),
            "binding 'pairs' (0:1) can be written, so it cannot be given a constant");
}

TEST(WrappedMemory, IsUsedInPlaceIfItIsWholeAndAligned) {
  const Device device("cpu");
  const Kernel kernel = scaler(device);
  Words words{1, 2, 3, 4, 5};
  const auto run = [&](size_t offset, uint64_t size) {
    const Buffer pairs = Buffer::wrap(device, reinterpret_cast<std::byte*>(words.data()) + offset, size);
    return error_of([&] { kernel.dispatch({1}, {{"factor", constant(10)}, {"pairs", pairs}}); });
  };
  EXPECT_EQ(run(0, 12),
            "binding 'pairs' (0:1) ends inside an element: it has 12 bytes, but array<vec2<u32>> needs 16, "
            "as its elements take 8 each");
  EXPECT_TRUE(run(2, 8).starts_with("binding 'pairs' (0:1) is misaligned"));
  EXPECT_EQ(run(4, 8), "");
  EXPECT_EQ(words, (Words{1, 20, 30, 4, 5}));
  EXPECT_EQ(error_of([&] { Buffer::wrap(device, nullptr, 4); }), "cannot wrap 4 bytes at a null address");
}

TEST(DispatchOptions, HaveAFlagThatStopsAndAStreamOnlyOnCuda) {
  const Device device("cpu");
  const Kernel kernel = scaler(device);
  const std::array<Argument, 2> arguments{{{"factor", constant(1)}, {"pairs", Buffer(device, 16)}}};
  std::atomic<bool> flag = true;
  EXPECT_EQ(error_of([&] { kernel.dispatch({1}, arguments, {.stop_flag = &flag}); }), "'main' was cancelled");
  EXPECT_EQ(error_of([&] { kernel.dispatch({1}, arguments, {.stream = 0}); }),
            "the cpu device has no streams");
}

}  // namespace
}  // namespace lanework

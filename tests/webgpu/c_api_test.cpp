// What only a program in C can see: futures, the modes of callbacks, and the lives of handles.
#include <gtest/gtest.h>
#include <webgpu.h>
#include <wgpu.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace {

WGPUStringView text(const char* letters) { return {letters, WGPU_STRLEN}; }

/// Keeps a callback's first argument.
template <typename Info, typename First>
Info keeping(First& first, WGPUCallbackMode mode = WGPUCallbackMode_WaitAnyOnly) {
  const auto callback = []<typename... Rest>(First given, Rest... rest) {
    *static_cast<First*>(std::get<sizeof...(Rest) - 2>(std::tuple(rest...))) = given;
  };
  return {.mode = mode, .callback = callback, .userdata1 = &first};
}

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    wait(wgpuInstanceRequestAdapter(instance_, nullptr,
                                    {.mode = WGPUCallbackMode_WaitAnyOnly,
                                     .callback = [](auto, WGPUAdapter made, auto, void* kept,
                                                    void*) { *static_cast<WGPUAdapter*>(kept) = made; },
                                     .userdata1 = static_cast<void*>(&adapter_)}));
    const WGPUDeviceDescriptor descriptor{
        .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                   .callback =
                                       [](auto, WGPUDeviceLostReason reason, auto, void* self, void*) {
                                         static_cast<CApi*>(self)->losses_.push_back(reason);
                                       },
                                   .userdata1 = this},
        .uncapturedErrorCallbackInfo = {.callback =
                                            [](auto, auto, WGPUStringView message, void* self, void*) {
                                              static_cast<CApi*>(self)->errors_.emplace_back(message.data,
                                                                                             message.length);
                                            },
                                        .userdata1 = this}};
    wait(request_device(descriptor, device_));
    queue_ = wgpuDeviceGetQueue(device_);
    const WGPUBufferDescriptor readable{
        .label = text("answer"), .usage = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst, .size = 16};
    buffer_ = wgpuDeviceCreateBuffer(device_, &readable);
  }

  // Parents go first, which their children must survive.
  void TearDown() override {
    if (instance_) wgpuInstanceRelease(instance_);
    wgpuAdapterRelease(adapter_);
    wgpuDeviceRelease(device_);
    EXPECT_EQ(losses_, std::vector{WGPUDeviceLostReason_Destroyed});
    wgpuQueueRelease(queue_);
    wgpuBufferRelease(buffer_);
  }

  void wait(WGPUFuture future) {
    WGPUFutureWaitInfo info{future};
    ASSERT_EQ(wgpuInstanceWaitAny(instance_, 1, &info, UINT64_MAX), WGPUWaitStatus_Success);
    ASSERT_TRUE(info.completed);
  }

  WGPUFuture request_device(const WGPUDeviceDescriptor& descriptor, WGPUDevice& device) {
    return wgpuAdapterRequestDevice(adapter_, &descriptor,
                                    {.mode = WGPUCallbackMode_WaitAnyOnly,
                                     .callback = [](auto, WGPUDevice made, auto, void* kept,
                                                    void*) { *static_cast<WGPUDevice*>(kept) = made; },
                                     .userdata1 = static_cast<void*>(&device)});
  }

  WGPUFuture map(WGPUCallbackMode mode = WGPUCallbackMode_WaitAnyOnly, size_t offset = 0) {
    return wgpuBufferMapAsync(buffer_, WGPUMapMode_Read, offset, WGPU_WHOLE_MAP_SIZE,
                              keeping<WGPUBufferMapCallbackInfo>(mapped_, mode));
  }

  void submit(const std::function<void(WGPUCommandEncoder)>& record) {
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device_, nullptr);
    record(encoder);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, nullptr);
    wgpuQueueSubmit(queue_, 1, &commands);
    wgpuCommandEncoderRelease(encoder);
    wgpuCommandBufferRelease(commands);
  }

  void bind(WGPUComputePassEncoder pass, WGPUComputePipeline pipeline,
            const std::vector<WGPUBuffer>& buffers) {
    std::vector<WGPUBindGroupEntry> entries(buffers.size());
    for (uint32_t i = 0; i < entries.size(); ++i)
      entries[i] = {.binding = i, .buffer = buffers[i], .size = WGPU_WHOLE_SIZE};
    const WGPUBindGroupDescriptor descriptor{.layout = wgpuComputePipelineGetBindGroupLayout(pipeline, 0),
                                             .entryCount = entries.size(),
                                             .entries = entries.data()};
    WGPUBindGroup group = wgpuDeviceCreateBindGroup(device_, &descriptor);
    wgpuComputePassEncoderSetBindGroup(pass, 0, group, 0, nullptr);
    wgpuBindGroupRelease(group);
    wgpuBindGroupLayoutRelease(descriptor.layout);
  }

  void dispatch(const char* code, const std::vector<WGPUBuffer>& buffers = {}) {
    WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, text(code)};
    const WGPUShaderModuleDescriptor shader{.nextInChain = &source.chain};
    const WGPUComputePipelineDescriptor descriptor{
        .compute = {.module = wgpuDeviceCreateShaderModule(device_, &shader), .entryPoint = text("main")}};
    WGPUComputePipeline pipeline = wgpuDeviceCreateComputePipeline(device_, &descriptor);
    submit([&](WGPUCommandEncoder encoder) {
      WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, nullptr);
      wgpuComputePassEncoderSetPipeline(pass, pipeline);
      if (!buffers.empty()) bind(pass, pipeline, buffers);
      wgpuComputePassEncoderDispatchWorkgroups(pass, 1, 1, 1);
      wgpuComputePassEncoderEnd(pass);
      wgpuComputePassEncoderRelease(pass);
    });
    wgpuShaderModuleRelease(descriptor.compute.module);
    wgpuComputePipelineRelease(pipeline);
  }

  WGPUFuture work_done() {
    return wgpuQueueOnSubmittedWorkDone(queue_, keeping<WGPUQueueWorkDoneCallbackInfo>(done_));
  }

  WGPUInstance instance_ = wgpuCreateInstance(nullptr);
  WGPUAdapter adapter_ = nullptr;
  WGPUDevice device_ = nullptr;
  WGPUQueue queue_ = nullptr;
  WGPUBuffer buffer_ = nullptr;
  WGPUMapAsyncStatus mapped_{};
  WGPUQueueWorkDoneStatus done_{};
  std::vector<WGPUDeviceLostReason> losses_;
  std::vector<std::string> errors_;
};

TEST_F(CApi, ACallbackRunsOnlyWhenItsModeAllows) {
  const WGPUFuture future = map();
  wait(work_done());
  wgpuInstanceProcessEvents(instance_);
  EXPECT_EQ(wgpuBufferGetMapState(buffer_), WGPUBufferMapState_Pending);
  wait(future);
  EXPECT_EQ(mapped_, WGPUMapAsyncStatus_Success);

  wgpuBufferUnmap(buffer_);
  map(WGPUCallbackMode_AllowProcessEvents);
  wait(work_done());
  EXPECT_EQ(wgpuBufferGetMapState(buffer_), WGPUBufferMapState_Pending);
  wgpuInstanceProcessEvents(instance_);
  EXPECT_EQ(wgpuBufferGetMapState(buffer_), WGPUBufferMapState_Mapped);
}

TEST_F(CApi, ReleasingTheInstanceCancelsWhatIsPending) {
  dispatch("@compute @workgroup_size(1) fn main() { var i = 1u; while i != 0 { i |= 1; } }");
  map(WGPUCallbackMode_AllowProcessEvents);
  work_done();
  WGPUQueueWorkDoneStatus spontaneous{};
  wgpuQueueOnSubmittedWorkDone(
      queue_, keeping<WGPUQueueWorkDoneCallbackInfo>(spontaneous, WGPUCallbackMode_AllowSpontaneous));
  WGPURequestAdapterStatus adapter{};
  wgpuInstanceRequestAdapter(instance_, nullptr, keeping<WGPURequestAdapterCallbackInfo>(adapter));
  WGPURequestDeviceStatus device{};
  WGPUDevice const* lost = nullptr;
  const WGPUDeviceDescriptor unborn{
      .deviceLostCallbackInfo = keeping<WGPUDeviceLostCallbackInfo>(lost, WGPUCallbackMode_AllowSpontaneous)};
  wgpuAdapterRequestDevice(adapter_, &unborn, keeping<WGPURequestDeviceCallbackInfo>(device));

  wgpuInstanceAddRef(instance_);
  wgpuInstanceRelease(instance_);
  EXPECT_EQ(wgpuBufferGetMapState(buffer_), WGPUBufferMapState_Pending);
  wgpuInstanceRelease(std::exchange(instance_, nullptr));
  EXPECT_EQ(mapped_, WGPUMapAsyncStatus_CallbackCancelled);
  EXPECT_EQ(wgpuBufferGetMapState(buffer_), WGPUBufferMapState_Unmapped);
  EXPECT_EQ(done_, WGPUQueueWorkDoneStatus_CallbackCancelled);
  EXPECT_EQ(spontaneous, WGPUQueueWorkDoneStatus_CallbackCancelled);
  EXPECT_EQ(adapter, WGPURequestAdapterStatus_CallbackCancelled);
  EXPECT_EQ(device, WGPURequestDeviceStatus_CallbackCancelled);
  EXPECT_NE(lost, nullptr);

  WGPUPopErrorScopeStatus later{};
  wgpuDevicePopErrorScope(device_, keeping<WGPUPopErrorScopeCallbackInfo>(later));
  EXPECT_EQ(later, WGPUPopErrorScopeStatus_CallbackCancelled);
}

TEST_F(CApi, UnmappingAbortsARequest) {
  const WGPUFuture future = map();
  wgpuBufferUnmap(buffer_);
  wait(future);
  EXPECT_EQ(mapped_, WGPUMapAsyncStatus_Aborted);
  EXPECT_EQ(wgpuBufferGetConstMappedRange(buffer_, 0, 4), nullptr);
}

TEST_F(CApi, NoRangePassesTheMapping) {
  const std::array<uint32_t, 4> words{1, 2, 3, 4};
  wgpuQueueWriteBuffer(queue_, buffer_, 0, words.data(), sizeof(words));
  wait(map(WGPUCallbackMode_WaitAnyOnly, 8));
  uint32_t word = 0;
  EXPECT_EQ(wgpuBufferReadMappedRange(buffer_, 12, &word, 4), WGPUStatus_Success);
  EXPECT_EQ(word, 4);
  EXPECT_EQ(wgpuBufferWriteMappedRange(buffer_, 8, &word, 4), WGPUStatus_Error);
  for (const auto& [offset, size] : {std::pair<size_t, size_t>{0, 4}, {8, 12}, {24, 0}, {8, SIZE_MAX - 4}})
    EXPECT_EQ(wgpuBufferGetConstMappedRange(buffer_, offset, size), nullptr) << offset << " " << size;
}

TEST_F(CApi, AScopeTakesTheFirstErrorOfItsKind) {
  wgpuDevicePushErrorScope(device_, WGPUErrorFilter_Validation);
  wgpuDevicePushErrorScope(device_, WGPUErrorFilter_OutOfMemory);
  wgpuQueueWriteBuffer(queue_, buffer_, UINT64_MAX - 3, "12345678", 8);
  wgpuQueueWriteBuffer(queue_, buffer_, 2, "1234", 4);
  std::vector<std::string> popped;
  for (int i = 0; i < 3; ++i) {
    wait(wgpuDevicePopErrorScope(device_, {.mode = WGPUCallbackMode_WaitAnyOnly,
                                           .callback =
                                               [](auto, auto, WGPUStringView message, void* kept, void*) {
                                                 static_cast<std::vector<std::string>*>(kept)->emplace_back(
                                                     message.data, message.length);
                                               },
                                           .userdata1 = &popped}));
  }
  EXPECT_EQ(popped, (std::vector<std::string>{"",
                                              "writeBuffer: 8 bytes from offset 18446744073709551612 pass "
                                              "the end of the buffer 'answer', which has 16",
                                              "popErrorScope: no error scope is open"}));
  wgpuQueueWriteBuffer(queue_, buffer_, 2, "1234", 4);
  EXPECT_EQ(errors_, std::vector<std::string>{"writeBuffer: the offset is 2, but must be a multiple of 4"});
}

TEST_F(CApi, EachThreadHasItsOwnScopes) {
  wgpuDevicePushErrorScope(device_, WGPUErrorFilter_Validation);
  WGPUPopErrorScopeStatus popped{};
  const auto pop = [&] {
    wait(wgpuDevicePopErrorScope(device_, keeping<WGPUPopErrorScopeCallbackInfo>(popped)));
  };
  std::thread([&] {
    wgpuQueueWriteBuffer(queue_, buffer_, 2, "1234", 4);
    pop();
  }).join();
  EXPECT_EQ(errors_.size(), 1);
  EXPECT_EQ(popped, WGPUPopErrorScopeStatus_Error);
  pop();
  EXPECT_EQ(popped, WGPUPopErrorScopeStatus_Success);
}

TEST_F(CApi, ThreadsShareADeviceAsDawnsFeaturePromises) {
  constexpr auto kImplicitDeviceSynchronization = static_cast<WGPUFeatureName>(0x50004);
  ASSERT_TRUE(wgpuAdapterHasFeature(adapter_, kImplicitDeviceSynchronization));
  constexpr uint32_t kThreads = 4;
  constexpr uint32_t kRounds = 100;
  const WGPUBufferDescriptor stored{
      .usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst, .size = 16};
  WGPUBuffer total = wgpuDeviceCreateBuffer(device_, &stored);
  const auto add_ones = [&] {
    const uint32_t one = 1;
    for (uint32_t round = 0; round < kRounds; ++round) {
      WGPUBuffer addend = wgpuDeviceCreateBuffer(device_, &stored);
      wgpuQueueWriteBuffer(queue_, addend, 0, &one, sizeof one);
      wgpuBufferSetLabel(total, text("a total that every thread names"));
      dispatch(R"(
        @group(0) @binding(0) var<storage, read_write> total: u32;
        @group(0) @binding(1) var<storage> addend: u32;
        @compute @workgroup_size(1) fn main() { total += addend; })",
               {total, addend});
      wgpuBufferDestroy(addend);
      wgpuBufferRelease(addend);
      wait(wgpuQueueOnSubmittedWorkDone(queue_, {.mode = WGPUCallbackMode_WaitAnyOnly}));
      wgpuInstanceProcessEvents(instance_);
    }
  };
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) thread = std::jthread(add_ones);
  threads.clear();

  submit([&](WGPUCommandEncoder encoder) {
    wgpuCommandEncoderCopyBufferToBuffer(encoder, total, 0, buffer_, 0, 16);
  });
  wgpuBufferRelease(total);
  wait(map());
  EXPECT_EQ(errors_, std::vector<std::string>());
  EXPECT_EQ(*static_cast<const uint32_t*>(wgpuBufferGetConstMappedRange(buffer_, 0, 4)), kThreads * kRounds);
}

TEST_F(CApi, ProcessEventsWaitsForAnAnswerThatAnotherThreadTook) {
  struct Progress {
    std::promise<void> started;
    std::atomic<bool> has_ended = false;
  } progress;
  const auto slowly = [](auto, auto, auto, void* kept, void*) {
    static_cast<Progress*>(kept)->started.set_value();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    static_cast<Progress*>(kept)->has_ended = true;
  };
  wgpuDevicePopErrorScope(
      device_, {.mode = WGPUCallbackMode_AllowProcessEvents, .callback = slowly, .userdata1 = &progress});
  const std::jthread other(wgpuInstanceProcessEvents, instance_);
  progress.started.get_future().wait();
  wgpuInstanceProcessEvents(instance_);
  EXPECT_TRUE(progress.has_ended);
}

// wgpu-py's threads may each make an instance, and then process the events of only one.
TEST_F(CApi, AProgramForWgpuNativeGetsItsDeviceAtOnce) {
  WGPUDeviceExtras extras{{.sType = static_cast<WGPUSType>(WGPUSType_DeviceExtras)}};
  const WGPUDeviceDescriptor descriptor{.nextInChain = &extras.chain};
  WGPUDevice device = nullptr;
  request_device(descriptor, device);
  ASSERT_NE(device, nullptr);
  wgpuDeviceRelease(device);
}

TEST_F(CApi, DestroyingTheDeviceEndsAnEndlessKernel) {
  if (const char* name = std::getenv("LANEWORK_DEVICE"); name && std::string(name) == "cuda")
    GTEST_SKIP() << "a GPU's kernel cannot be stopped";
  dispatch("@compute @workgroup_size(1) fn main() { var x = 0u; while x != 1 { x += 2; } }");
  WGPUFutureWaitInfo info{map()};
  EXPECT_EQ(wgpuInstanceWaitAny(instance_, 1, &info, 300'000'000), WGPUWaitStatus_TimedOut);
  wgpuDeviceDestroy(device_);
  wait(info.future);
  wait(wgpuDeviceGetLostFuture(device_));
  EXPECT_EQ(mapped_, WGPUMapAsyncStatus_Aborted);
  EXPECT_EQ(errors_.size(), 0);
}

TEST_F(CApi, WorkThatExitPreventsGivesNoResult) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  static const std::function<void()> kLastWords = [this] {
    dispatch("@compute @workgroup_size(1) fn main() {}");
    wait(map());
    std::_Exit(mapped_);
  };
  EXPECT_EXIT((std::atexit([] { kLastWords(); }), std::exit(0)),
              testing::ExitedWithCode(WGPUMapAsyncStatus_Aborted), "");
}

TEST_F(CApi, FindsItsFunctionsByName) {
  EXPECT_EQ(wgpuGetProcAddress(text("wgpuQueueSubmit")), reinterpret_cast<WGPUProc>(&wgpuQueueSubmit));
  EXPECT_EQ(wgpuGetProcAddress(text("malloc")), nullptr);
}

}  // namespace

// JavaScript never holds a pointer. It holds a number, whose object and kind are checked at each use.
#pragma once

#include <webgpu.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace lanework::node {

/// Thrown to JavaScript as a TypeError. lib/ already checks arguments, so this is the second line of defence.
struct Misuse {
  const char* message;
};

struct Kind {
  void (*release)(void*);
  void (*set_label)(void*, WGPUStringView);
};

template <typename T>
inline constexpr Kind kKind{};

template <typename T>
concept Handle = kKind<T>.release != nullptr;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KIND(Name, ...)                    \
  template <>                              \
  inline constexpr Kind kKind<WGPU##Name>{ \
      [](void* object) { wgpu##Name##Release(static_cast<WGPU##Name>(object)); }, __VA_ARGS__};
#define LABELLED(Name)                                           \
  KIND(Name, [](void* object, WGPUStringView text) {             \
    wgpu##Name##SetLabel(static_cast<WGPU##Name>(object), text); \
  })
// NOLINTEND(bugprone-macro-parentheses)
KIND(Adapter, nullptr)
KIND(Instance, nullptr)
LABELLED(BindGroup)
LABELLED(BindGroupLayout)
LABELLED(Buffer)
LABELLED(CommandBuffer)
LABELLED(CommandEncoder)
LABELLED(ComputePassEncoder)
LABELLED(ComputePipeline)
LABELLED(Device)
LABELLED(PipelineLayout)
LABELLED(QuerySet)
LABELLED(Queue)
LABELLED(RenderBundle)
LABELLED(RenderBundleEncoder)
LABELLED(RenderPassEncoder)
LABELLED(RenderPipeline)
LABELLED(Sampler)
LABELLED(ShaderModule)
LABELLED(Texture)
LABELLED(TextureView)
#undef LABELLED
#undef KIND

/// One reference to an object of any kind, or to none.
class Object {
 public:
  Object() = default;
  template <Handle T>
  Object(T handle) : pointer_(handle, {&kKind<T>}) {}

  explicit operator bool() const { return pointer_ != nullptr; }

  template <Handle T>
  T as() const {
    if (pointer_.get_deleter().kind != &kKind<T>) throw Misuse{"the handle is of another kind"};
    return static_cast<T>(pointer_.get());
  }

  void set_label(WGPUStringView text) const;

 private:
  struct Release {
    const Kind* kind;
    void operator()(void* object) const { kind->release(object); }
  };
  std::unique_ptr<void, Release> pointer_;
};

/// The handle table of one JavaScript thread. Handle 0 is null.
class Objects {
 public:
  uint32_t add(Object object);
  void remove(uint32_t number);
  const Object& operator[](uint32_t number) const;

  /// Notes memory that the object keeps alive, besides itself.
  void set_contents(uint32_t number, int64_t bytes);
  /// Returns and resets the change in native memory, or returns 0 while it is too small to report to V8.
  int64_t take_growth();

 private:
  struct Slot {
    Object object;
    int64_t contents = 0;
  };
  std::vector<Slot> slots_ = std::vector<Slot>(1);
  std::vector<uint32_t> vacant_;
  int64_t growth_ = 0;
};

}  // namespace lanework::node

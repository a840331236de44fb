// The base types of the objects behind webgpu.h's handles.
#pragma once

#include <fmt/format.h>
#include <webgpu.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace lanework::webgpu {

/// An intrusive reference count. It starts at 1, which the creator owns.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  void retain() { references_.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

 private:
  std::atomic<uint32_t> references_ = 1;
};

template <typename T>
class Ref {
 public:
  Ref(T* object = nullptr) : object_(object) {
    if (object_) object_->retain();
  }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) object_->release();
  }

  template <typename... Arguments>
  static Ref make(Arguments&&... arguments) {
    Ref made;
    made.object_ = new T(std::forward<Arguments>(arguments)...);
    return made;
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  /// Returns a new reference for the application, which must release it.
  T* share() const {
    if (object_) object_->retain();
    return object_;
  }

 private:
  T* object_;
};

/// An exception that aborts an API call with a WebGPU error.
struct Refusal {
  std::string message;
  WGPUErrorType type = WGPUErrorType_Validation;
};

template <typename... Arguments>
void require(bool holds, fmt::format_string<const Arguments&...> otherwise, const Arguments&... arguments) {
  if (!holds) throw Refusal{fmt::format(otherwise, arguments...)};
}

inline void require_multiple(std::string_view name, uint64_t value, uint64_t unit) {
  require(value % unit == 0, "{} is {}, but must be a multiple of {}", name, value, unit);
}

/// Returns a value of one of the header's enumerations, in which all that comes before `first` stands for
/// `usual`.
template <typename Enum>
Enum chosen(std::string_view name, Enum given, Enum first, Enum last, Enum usual) {
  require(given <= last, "{} has the unknown value {:#x}", name, static_cast<uint32_t>(given));
  return given < first ? usual : given;
}

inline std::string_view text_of(WGPUStringView view) {
  if (!view.data) return {};
  return view.length == WGPU_STRLEN ? std::string_view(view.data) : std::string_view(view.data, view.length);
}
inline WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }

template <typename Descriptor>
std::string_view label_of(const Descriptor* descriptor) {
  return descriptor ? text_of(descriptor->label) : std::string_view();
}

/// Returns the struct with the given sType in an extension chain, or null.
template <typename Struct>
Struct* find_chained(const WGPUChainedStruct* chain, uint32_t type) {
  while (chain && static_cast<uint32_t>(chain->sType) != type) chain = chain->next;
  return reinterpret_cast<Struct*>(const_cast<WGPUChainedStruct*>(chain));
}

/// Calls the callback of one of the header's `...CallbackInfo` structs, if it has one.
template <typename Info, typename... Arguments>
void call_back(const Info& info, Arguments... arguments) {
  if (info.callback) info.callback(arguments..., info.userdata1, info.userdata2);
}

}  // namespace lanework::webgpu

// The kinds of handle that a device makes, and that have labels.
#define LANEWORK_WEBGPU_COMPUTE_CHILDREN(X) \
  X(BindGroup)                              \
  X(BindGroupLayout)                        \
  X(Buffer)                                 \
  X(CommandBuffer)                          \
  X(CommandEncoder)                         \
  X(ComputePassEncoder)                     \
  X(ComputePipeline) X(PipelineLayout) X(QuerySet) X(Sampler) X(ShaderModule) X(Texture) X(TextureView)
#define LANEWORK_WEBGPU_GRAPHICS_CHILDREN(X) \
  X(ExternalTexture) X(RenderBundle) X(RenderBundleEncoder) X(RenderPassEncoder) X(RenderPipeline)

// A handle points to an empty base of its object, and `of(handle)` gives the object.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWORK_WEBGPU_HANDLE(Name)     \
  struct WGPU##Name##Impl {};            \
  namespace lanework::webgpu {           \
  struct Name;                           \
  template <typename Object = Name>      \
  Object* of(WGPU##Name handle) {        \
    return static_cast<Object*>(handle); \
  }                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
LANEWORK_WEBGPU_HANDLE(Instance)
LANEWORK_WEBGPU_HANDLE(Adapter)
LANEWORK_WEBGPU_HANDLE(Device)
LANEWORK_WEBGPU_COMPUTE_CHILDREN(LANEWORK_WEBGPU_HANDLE)
LANEWORK_WEBGPU_GRAPHICS_CHILDREN(LANEWORK_WEBGPU_HANDLE)
#undef LANEWORK_WEBGPU_HANDLE

/// A device is its own queue.
struct WGPUQueueImpl {};

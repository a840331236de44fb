#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/context.h"

namespace lanework::cuda {

/// Whether work on a stream is being captured into a graph rather than run.
bool is_capturing(const Driver& driver, Stream stream);

/// A GPU copy of host bytes, valid for all work that is queued on a stream during its lifetime. It does not
/// synchronise with the stream, unless the GPU has no memory pools. A captured graph may rerun its work at
/// any time, so an upload made during capture is never freed.
class Upload {
 public:
  /// A `Context::Use` must be active.
  Upload(Context& context, Stream stream, const runtime::BoundBuffer& bytes);
  Upload(const Upload&) = delete;
  ~Upload();

  void* address() const { return address_; }

 private:
  enum class Freeing : uint8_t { Never, InOrder, AfterWaiting };

  Upload(Context& context, Stream stream) : context_(context), driver_(context.driver()), stream_(stream) {}

  Context& context_;
  const Driver& driver_;
  Stream stream_;
  void* address_ = nullptr;
  Freeing freeing_ = Freeing::Never;
};

}  // namespace lanework::cuda

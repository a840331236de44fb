#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/context.h"

namespace lanework::cuda {

/// Whether work on a stream is being recorded into a graph, and not run.
bool is_capturing(const Driver& driver, Stream stream);

/// Bytes of the host, on the GPU for all work that is queued on a stream while this lives. Nothing waits for
/// the stream, unless the GPU has no memory pools. A graph may run that work again at any time, so what is
/// uploaded for one is never freed.
class Upload {
 public:
  /// The context must be in use.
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

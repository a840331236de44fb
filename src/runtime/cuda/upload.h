#pragma once

#include "runtime/backend.h"
#include "runtime/cuda/context.h"

namespace lanework::cuda {

/// Whether work on a stream is being recorded into a graph, and not run.
bool is_capturing(const Driver& driver, Stream stream);

/// Bytes of the host, on the GPU for all work that is queued on a stream while this lives. Nothing waits for
/// the stream. A graph may run that work again at any time, so what is uploaded for one is never freed.
class Upload {
 public:
  /// The context must be in use.
  Upload(Context& context, Stream stream, const runtime::BoundBuffer& bytes);
  Upload(const Upload&) = delete;
  ~Upload();

  void* address() const { return address_; }

 private:
  Upload(const Driver& driver, Stream stream) : driver_(driver), stream_(stream) {}

  const Driver& driver_;
  Stream stream_;
  void* address_ = nullptr;
  bool is_pooled_ = false;
};

}  // namespace lanework::cuda

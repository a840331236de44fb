#pragma once

#include <optional>

#include "runtime/backend.h"
#include "runtime/cuda/context.h"

namespace lanework::cuda {

/// Whether work on a stream is being captured into a graph rather than run.
bool is_capturing(const Driver& driver, Stream stream);

/// Memory that is valid for all work that is queued on a stream during its lifetime. It does not synchronise
/// with the stream, unless the GPU has no memory pools. A captured graph allocates it again for each run.
class OrderedMemory {
 public:
  OrderedMemory(Context& context, Stream stream, uint64_t size);
  OrderedMemory(const OrderedMemory&) = delete;
  ~OrderedMemory();

  void* address() const { return address_; }

 private:
  Context& context_;
  Stream stream_;
  void* address_ = nullptr;
  bool is_kept_ = false;  ///< For a captured graph, on a GPU with no memory pools.
};

/// A GPU copy of host bytes, valid as an OrderedMemory is. A captured graph may rerun its work at any time,
/// so an upload made during capture is never freed.
class Upload {
 public:
  /// A `Context::Use` must be active.
  Upload(Context& context, Stream stream, const runtime::BoundBuffer& bytes);

  void* address() const { return address_; }

 private:
  std::optional<OrderedMemory> memory_;
  void* address_ = nullptr;
};

}  // namespace lanework::cuda

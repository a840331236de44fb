#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/backend.h"

namespace lanework::runtime {

std::vector<uint32_t> writable_slots(const ir::Module& kernel);
ir::Aliasing aliasing_of(std::span<const BoundBuffer> buffers, std::span<const uint32_t> writable_slots);

/// The compiled variants of a kernel: one for each pattern of buffer aliasing that its dispatches have had.
class Variants {
 public:
  /// Makes a new copy of the kernel, in its whole form.
  using Make = std::function<ir::Module()>;

  /// Immediately compiles the variant for buffers that do not alias.
  Variants(Backend& backend, ir::Module kernel, Make make, const ir::CompileOptions& options,
           ArtifactCache cache);

  ir::Aliasing aliasing_of(std::span<const BoundBuffer> buffers) const {
    return runtime::aliasing_of(buffers, writable_slots_);
  }
  /// Returns null if that variant has not been compiled.
  const Executable* find(const ir::Aliasing& aliasing) const;
  const Executable* compile(const ir::Aliasing& aliasing) const;

 private:
  Backend& backend_;
  Make make_;
  ir::CompileOptions options_;
  ArtifactCache cache_;
  std::vector<uint32_t> writable_slots_;
  std::unique_ptr<Executable> usual_;
  mutable std::mutex mutex_;
  mutable std::map<ir::Aliasing, std::unique_ptr<Executable>> aliased_;
};

}  // namespace lanework::runtime

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "passes/tile/specialize.h"
#include "runtime/backend.h"

namespace lanework::runtime {

/// For a kernel that still has textures, the slots that they will have.
std::vector<uint32_t> writable_slots(const ir::Module& kernel);
ir::Aliasing aliasing_of(std::span<const BoundBuffer> buffers, std::span<const uint32_t> writable_slots);

/// Nothing is learnt of a parameter unless `is_readable` holds for its slot.
passes::Facts facts_about(std::span<const passes::Probe> probes, std::span<const BoundBuffer> buffers,
                          const std::function<bool(uint32_t)>& is_readable);

/// The compiled variants of a kernel: one for each pattern of buffer aliasing that its dispatches have had,
/// for each choice of texel formats and samplers and, for a tile kernel, for each set of facts about its
/// arguments.
class Variants {
 public:
  /// Makes a new copy of the kernel, with its textures lowered.
  using Make = std::function<ir::Module(const ir::Handles&)>;

  struct Key {
    ir::Aliasing aliasing;
    passes::Facts facts;
    ir::Handles handles;

    auto operator<=>(const Key&) const = default;
  };

  /// Immediately compiles the variant for buffers that do not alias, unless that depends on the arguments.
  Variants(Backend& backend, ir::Module kernel, Make make, const ir::CompileOptions& options,
           ArtifactCache cache);

  Key key_for(const Dispatch& dispatch) const;
  /// Returns null if that variant has not been compiled.
  const Executable* find(const Key& key) const;
  const Executable* compile(const Key& key) const;

 private:
  Backend& backend_;
  Make make_;
  ir::CompileOptions options_;
  ArtifactCache cache_;
  std::vector<uint32_t> writable_slots_;
  std::vector<passes::Probe> probes_;
  std::unique_ptr<Executable> usual_;
  mutable std::mutex mutex_;
  mutable std::map<Key, std::unique_ptr<Executable>> others_;
};

}  // namespace lanework::runtime

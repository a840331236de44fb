#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "back/llvm/abi.h"
#include "back/llvm/toolchain.h"
#include "passes/cpu/lower.h"
#include "runtime/backend.h"
#include "runtime/cpu/drafting.h"
#include "runtime/cpu/loaded_code.h"

namespace lanework::cpu {

/// Derives the vector unit from the target's features, since a virtual machine may hide the CPU model.
passes::VectorUnit vector_unit(const llvm::Target& target);

/// Returns what `work` has the toolchain make. If LLVM refuses its input, that is an internal error.
std::string checked_by_llvm(const std::function<std::string()>& work);

/// The machine code of a kernel's versions as text, for any processor that LLVM knows.
std::string assembly_of(ir::Module module, const ir::CompileOptions& options, const llvm::Target& target);

constexpr size_t kMostKnownWords = 64;

/// One version of a kernel, ready to run.
struct Version {
  LoadedCode code;
  llvm::KernelLayout layout;
  std::vector<passes::UniformWord> words_that_matter;
  bool is_draft = false;

  llvm::KernelFunction* function() const { return reinterpret_cast<llvm::KernelFunction*>(code.entry()); }
};

/// Makes the versions of one kernel, from any thread. It lowers the kernel and loads LLVM only for a version
/// that the cache lacks.
class VersionCompiler {
 public:
  /// `toolchain_key` names the target and the build of LLVM in the cache.
  VersionCompiler(ir::Module whole, const ir::CompileOptions& options, llvm::Target target,
                  std::string toolchain_key, runtime::ArtifactCache cache);

  Version usual(std::span<const passes::KnownWord> known) const { return load(Kind::Usual, known); }
  Version fallback(std::span<const passes::KnownWord> known) const { return load(Kind::Fallback, known); }
  /// The usual version, or a draft if the cache lacks that and `drafting` decides so.
  Version first(Drafting& drafting) const;

 private:
  enum class Kind : uint8_t { Usual, Fallback, Draft };

  Version load(Kind kind, std::span<const passes::KnownWord> known) const;
  Version link(const std::string& artifact, Kind kind, bool is_specialised) const;
  std::string build(Kind kind, std::span<const passes::KnownWord> known) const;

  std::string label_;
  bool has_tiles_;
  ir::CompileOptions options_;
  llvm::Target target_;
  std::string toolchain_key_;
  runtime::ArtifactCache cache_;
  mutable std::mutex mutex_;  ///< Held while passes run.
  mutable std::optional<ir::Module> whole_;
  mutable std::optional<passes::CpuSource> source_;
};

}  // namespace lanework::cpu

// The interface of the plugin that links LLVM. Failures cross it as std::runtime_error.
#pragma once

#include <span>
#include <string>

namespace lanework::llvm {

/// A processor, as LLVM names it.
struct Target {
  std::string triple;
  std::string cpu;  ///< The model to tune for; it adds no features. Empty means this machine's.
  /// Such as "+avx2,+fma".
  std::string features;
  // Parts of AVX-512 of which LLVM is not told. Their instructions are inline assembly.
  bool has_masked_halves = false;  ///< BW.
  bool has_bf16_dots = false;
};

/// One module of an object.
struct Part {
  std::string code;  ///< LLVM IR as text, or bitcode that is already optimised.
  Target target;
};

/// Usable from several threads at once.
class Toolchain {
 public:
  /// A draft is an object that is not optimised.
  enum class Output { Object, Assembly, Draft };

  virtual ~Toolchain() = default;
  virtual std::string version() const = 0;
  virtual std::string host_cpu() const = 0;
  /// Optimises and compiles a module of LLVM IR.
  virtual std::string compile(const std::string& text, const Target& target, Output output) const = 0;
  /// Optimises each part for its own processor, and makes one object in which only `exported` is global.
  /// The first part's target must be one that all the others include.
  virtual std::string link(std::span<const Part> parts, const std::string& exported) const = 0;
};

}  // namespace lanework::llvm

/// The plugin's one export.
extern "C" __attribute__((visibility("default"))) const lanework::llvm::Toolchain* lanework_llvm_toolchain();

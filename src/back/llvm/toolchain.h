// The boundary of the plugin that links LLVM. Failures cross it as std::runtime_error.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace lanework::llvm {

/// A processor, in LLVM's words.
struct Target {
  std::string triple;
  std::string cpu;
  std::string features;  ///< Such as "+avx2,-avx512f".
};

/// Machine code in this process, until this is destroyed.
class LoadedObject {
 public:
  virtual ~LoadedObject() = default;
  virtual void* find(const char* symbol) const = 0;
};

/// Usable from several threads at once.
class Toolchain {
 public:
  enum class Output { Object, Assembly };

  virtual ~Toolchain() = default;
  virtual std::string version() const = 0;
  virtual Target host() const = 0;
  /// Optimises and compiles a module of LLVM IR.
  virtual std::string compile(const std::string& text, const Target& target, Output output) const = 0;
  virtual std::unique_ptr<LoadedObject> load(std::string_view object) const = 0;
};

}  // namespace lanework::llvm

/// The plugin's one export.
extern "C" __attribute__((visibility("default"))) const lanework::llvm::Toolchain* lanework_llvm_toolchain();

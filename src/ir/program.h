// What a front end gives the runtime: a checked source whose overrides are still symbolic.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "ir/check_limits.h"
#include "ir/module.h"
#include "lanework/reflection.h"

namespace lanework::ir {

struct BindingInfo {
  std::string name;
  uint32_t group = 0;
  uint32_t binding = 0;
  Space space = Space::Storage;
  bool writable = false;
  const Type* type = nullptr;  ///< Lives as long as the program.
  /// Replaces `type` in reflection if the language's memory layout cannot be expressed in IR types.
  std::shared_ptr<const lanework::Type> reflected;
  bool is_accessed_by_bytes = false;  ///< Whatever its type.
  std::optional<Texture> texture;     ///< Also set for a typed buffer.
  bool requires_format = false;       ///< Whether a storage texture takes no format but its type's.
  bool is_comparison = false;         ///< For a sampler.
};

struct OverrideInfo {
  std::string name;
  std::optional<uint32_t> id;
  Scalar type = Scalar::U32;
  bool has_default = false;
};

struct EntryInfo {
  enum class Stage { Compute, Vertex, Fragment };

  std::string name;
  Stage stage = Stage::Compute;
  std::array<uint32_t, 3> workgroup_size{};  ///< 0 for a dimension that depends on an override.
  /// The bindings that it uses, as indices into `Interface::bindings`.
  std::vector<uint32_t> bindings;
  /// The overrides that it uses, as indices into `Interface::overrides`.
  std::vector<uint32_t> overrides;
  bool is_strict = false;  ///< Whether the source forbids fusing a multiply with an add.
  /// Whether the checker warns of NaNs and of unwritten elements. A Tile IR kernel computes on padding, and
  /// its arrays may have gaps.
  bool has_warnings = true;
  bool is_called = false;
};

struct Interface {
  std::vector<EntryInfo> entries;
  std::vector<BindingInfo> bindings;
  std::vector<OverrideInfo> overrides;
};

/// Values by index into `Interface::overrides`, each already of the override's type.
using OverrideValues = std::map<uint32_t, Constant>;

/// A kernel for tracing has an Op::Name for each parameter and `let`, and only the interpreter takes it.
enum class Purpose : uint8_t { Running, Tracing };

struct Request {
  Purpose purpose = Purpose::Running;
  uint32_t subgroup_size = 32;  ///< 1 stands for any, as in an export.
};

/// Immutable, so usable from several threads.
class Program {
 public:
  virtual ~Program() = default;

  virtual const Interface& interface() const = 0;
  virtual const std::vector<Diagnostic>& warnings() const = 0;
  /// What tells it from every other program, if its Source's text only describes it.
  virtual std::string_view binary() const { return {}; }
  /// The kernel of an entry point, given by its index. The module does not refer to the program. Throws a
  /// CompileError if the values make the source invalid, or if the entry point cannot run.
  Module make_kernel(uint32_t entry, const OverrideValues& values, const Request& request = {}) const {
    Module kernel = kernel_of(entry, values, request);
    check_kernel_size(kernel, terms());
    return kernel;
  }

 private:
  virtual Module kernel_of(uint32_t entry, const OverrideValues& values, const Request& request) const = 0;
  virtual Terms terms() const { return {}; }
};

/// A program that was not read from text, with the source that its messages quote.
struct Loaded {
  std::shared_ptr<const Source> source;
  std::unique_ptr<Program> program;
};

}  // namespace lanework::ir

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "back/text/code_writer.h"
#include "back/text/names.h"

namespace lanework::hlsl::back {

/// Spells a literal. An int has no suffix, so its type is undetermined unless another operand fixes it.
std::string literal(Scalar scalar, Bits bits);

/// Spells types, constants and buffers, and collects the declarations that those spellings need.
class Declarations {
 public:
  explicit Declarations(text::Names& names) : names_(names) {}

  /// `float name[4]` or, with no name, `float[4]`.
  std::string declarator(const ir::Type* type, std::string_view name);
  std::string type(const ir::Type* type) { return declarator(type, {}); }
  /// Spells a function's result type. An array needs a typedef for that.
  std::string result_type(const ir::Type* type);
  std::string constant(const ir::Constant& constant);

  void declare(const ir::Variable& variable);
  /// Returns the name of a uniform buffer's `uint4` array.
  const std::string& rows_of(const ir::Variable& buffer) const { return rows_[&buffer]; }
  /// Returns the name of a helper that gives a storage buffer's size in bytes.
  const std::string& size_of(const ir::Variable& buffer);
  /// Names a function of a level that gives a texture's width, height, depth or layers, and levels.
  const std::string& extents_of(const ir::Variable& variable, const ir::Texture& texture);
  /// Returns the name of a helper that subtracts without fusing with a multiply.
  const std::string& precise_difference(const ir::Type* numbers);
  /// Returns the name of a helper that bitcasts a double to a `uint2`, or back.
  const std::string& double_cast(bool to_words);

  bool uses_16_bits() const { return (used_ & scalars_of_size(2)) != 0; }
  /// Returns the collected declarations. Each group is followed by an empty line.
  std::string text() const;

 private:
  void declare_handle(const ir::Variable& variable);
  const std::string& structure(const ir::Type* type);
  const std::string& table(const ir::Constant& constant);
  std::string initializer(const ir::Constant& constant);
  std::string numbers(const ir::Constant& constant);

  text::Names& names_;
  text::CodeWriter types_;
  text::CodeWriter variables_;
  text::CodeWriter functions_;
  std::unordered_set<const ir::Type*> structures_;
  std::unordered_map<const ir::Type*, std::string> typedefs_;
  std::unordered_map<const ir::Type*, std::string> differences_;
  std::map<std::pair<const void*, const ir::Type*>, std::string> tables_;
  ir::SideTable<ir::Variable, std::string> rows_;
  ir::SideTable<ir::Variable, std::string> sizes_;
  std::array<std::string, 2> double_casts_;
  ScalarSet used_ = 0;
};

}  // namespace lanework::hlsl::back

// Deduces a template's arguments by matching the types that it names against actual ones.
#pragma once

#include <optional>
#include <vector>

#include "front/hlsl/scope.h"

namespace lanework::hlsl {

/// Returns text that two lists share exactly when they are equal.
std::string key_of(const TemplateArguments& arguments);

/// Returns the number of types and constants that it takes to spell the arguments. Where two templates match
/// the same types and one is the more specialised, its own arguments weigh less.
double weight_of(const TemplateArguments& arguments);

/// Whatever cannot be deduced is passed over. The caller finds a mismatch when it substitutes the results.
class Deduction {
 public:
  /// `known` has an entry for each parameter, and keeps those that are set.
  Deduction(Emitter& emit, List<const ast::Decl*> parameters,
            std::vector<std::optional<TemplateArgument>>& known)
      : emit_(emit), parameters_(parameters), known_(known), given_(known) {}

  /// Throws a Fault if a parameter would get two types.
  void match(const ast::TypeName& pattern, ast::Lengths lengths, const Type* actual);
  void match(const ast::TemplateArgument& pattern, const TemplateArgument& actual);

  /// Set while the actual types are those of literals, which give way to any other, but a float not to an
  /// integer.
  bool is_weak = false;

 private:
  size_t index_of(const ast::Name& name) const;
  void match(const ast::Expr* pattern, uint32_t number);
  void set(const ast::Name& name, const TemplateArgument& argument);

  Emitter& emit_;
  List<const ast::Decl*> parameters_;
  std::vector<std::optional<TemplateArgument>>& known_;
  std::vector<std::optional<TemplateArgument>> given_;
};

}  // namespace lanework::hlsl

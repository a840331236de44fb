#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "back/text/namer.h"
#include "back/text/outline.h"

namespace lanework::text {

/// A language's rules for names.
struct Vocabulary {
  bool (*is_identifier)(std::string_view name) = nullptr;
  Namer::IsReserved is_reserved = nullptr;
  Namer::IsReserved is_reserved_for_members = nullptr;
  /// Whether the entry point or a buffer, which the host refers to by name, may shadow this reserved name.
  std::function<bool(std::string_view name)> may_be_hidden;
  bool members_hide_types = false;
};

/// The output name of everything in a module. A source name is kept if the language allows it, and nothing is
/// ever shadowed.
class Names {
 public:
  /// Names the functions and the module-scope variables.
  Names(const ir::Module& module, Vocabulary vocabulary);

  const std::string& of(const ir::Function* function) const { return functions_.at(function); }
  const std::string& of(const ir::Variable* variable) const { return variables_[variable]; }
  const std::string& of(const Local* local) const { return locals_[local]; }
  const std::string& of(ir::Input input) const { return inputs_.at(input); }
  const std::string& of(const ir::Type* structure);
  const std::vector<std::string>& members_of(const ir::Type* structure);

  /// A name that is never given out again.
  std::string fresh(std::string_view hint);
  const std::string& declare(ir::Input input, std::string_view hint) { return inputs_[input] = fresh(hint); }
  const std::string& declare(const Local* local);

  /// `forget` ends the scope of the locals that have been declared since a `mark`.
  size_t mark() const { return in_scope_.size(); }
  void forget(size_t mark);

 private:
  Vocabulary vocabulary_;
  Namer namer_;
  std::unordered_map<const ir::Function*, std::string> functions_;
  ir::SideTable<ir::Variable, std::string> variables_;
  ir::SideTable<Local, std::string> locals_;
  std::map<ir::Input, std::string> inputs_;
  std::unordered_map<const ir::Type*, std::string> structures_;
  std::unordered_map<const ir::Type*, std::vector<std::string>> members_;
  std::vector<const Local*> in_scope_;
};

}  // namespace lanework::text

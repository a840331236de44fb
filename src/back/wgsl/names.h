#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "back/text/namer.h"
#include "back/text/outline.h"

namespace lanework::wgsl::back {

/// What everything is called in the output. A name of the source's stays if WGSL allows it, and nothing is
/// ever shadowed.
class Names {
 public:
  /// Names the functions and the module-scope variables.
  explicit Names(const ir::Module& module);

  const std::string& of(const ir::Function* function) const { return functions_.at(function); }
  const std::string& of(const ir::Variable* variable) const { return variables_[variable]; }
  const std::string& of(const text::Local* local) const { return locals_[local]; }
  const std::string& of(ir::Input input) const { return inputs_.at(input); }
  const std::vector<std::string>& members_of(const ir::Type* structure);

  /// A name that is never given out again.
  std::string fresh(std::string_view hint);
  const std::string& declare(ir::Input input, std::string_view hint) { return inputs_[input] = fresh(hint); }
  const std::string& declare(const text::Local* local);

  /// `forget` ends the scope of the locals that have been declared since a `mark`.
  size_t mark() const { return in_scope_.size(); }
  void forget(size_t mark);

 private:
  text::Namer namer_;
  std::unordered_map<const ir::Function*, std::string> functions_;
  ir::SideTable<ir::Variable, std::string> variables_;
  ir::SideTable<text::Local, std::string> locals_;
  std::map<ir::Input, std::string> inputs_;
  std::unordered_map<const ir::Type*, std::vector<std::string>> members_;
  std::vector<const text::Local*> in_scope_;
};

}  // namespace lanework::wgsl::back

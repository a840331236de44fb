#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <utility>

#include "back/text/code_writer.h"
#include "back/text/names.h"

namespace lanework::wgsl::back {

/// Spells types and constants, and collects the module-scope declarations that those spellings need.
class Declarations {
 public:
  explicit Declarations(text::Names& names) : names_(names) {}

  std::string type(const ir::Type* type);
  std::string constant(const ir::Constant& constant);

  bool uses_f16() const { return uses_f16_; }
  /// Returns the collected declarations, each followed by an empty line.
  const std::string& text() const { return out_.text(); }

 private:
  const std::string& structure(const ir::Type* type);
  const std::string& table(const ir::Constant& constant);
  std::string in_place(const ir::Constant& constant);

  text::Names& names_;
  text::CodeWriter out_;
  std::unordered_set<const ir::Type*> declared_;
  std::map<std::pair<const void*, const ir::Type*>, std::string> tables_;
  bool uses_f16_ = false;
};

}  // namespace lanework::wgsl::back

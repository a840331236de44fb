// The identifiers of a C header.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "back/text/namer.h"

namespace lanework::aot {

/// Throws an InvalidCall error unless a program can give its own function this name.
void check_function_name(const std::string& name);

/// The names of one scope. A shader's name is kept if C and C++ allow it.
class Scope {
 public:
  Scope();

  std::string declare(std::string_view name) { return declare_all({std::string(name)}).front(); }
  /// No name that must change takes the place of one that need not.
  std::vector<std::string> declare_all(const std::vector<std::string>& names);

 private:
  text::Namer namer_;
};

}  // namespace lanework::aot

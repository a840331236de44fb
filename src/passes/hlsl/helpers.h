#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "ir/builder.h"

namespace lanework::passes {

/// Small functions that a pass adds, each when it is first called.
class Helpers {
 public:
  /// Calls share a helper if they agree in this and in the types of their arguments.
  struct Purpose {
    std::string name;
    const ir::Type* result = nullptr;
    std::vector<std::string_view> parameters;
    std::vector<uint64_t> details{};  ///< What its name may not tell.
  };

  /// Fills the body from the parameters, and gives what is to be returned at its end.
  using Fill = std::function<ir::Value*(ir::Builder& body, const ir::Values& parameters)>;

  ir::Value* call(ir::Builder& builder, const Purpose& purpose, ir::Values arguments, const Fill& fill);

 private:
  using Key = std::tuple<std::string, std::vector<uint64_t>, std::vector<const ir::Type*>>;
  std::map<Key, ir::Function*> made_;
  ptrdiff_t count_ = 0;
};

}  // namespace lanework::passes

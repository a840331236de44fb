#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "ir/builder.h"

namespace lanework::passes {

/// The helper functions that a pass adds to the module. Each is created on its first call.
class Helpers {
 public:
  /// Describes a helper. Calls share one if they have the same Purpose and argument types.
  struct Purpose {
    std::string name;
    const ir::Type* result = nullptr;
    std::vector<std::string_view> parameters;
    std::vector<uint64_t> details{};  ///< Distinguishes helpers that have the same name.
  };

  /// Emits a helper's body, and returns the value for its final Return.
  using Fill = std::function<ir::Value*(ir::Builder& body, const ir::Values& parameters)>;

  ir::Value* call(ir::Builder& builder, const Purpose& purpose, ir::Values arguments, const Fill& fill);

 private:
  using Key = std::tuple<std::string, std::vector<uint64_t>, std::vector<const ir::Type*>>;
  std::map<Key, ir::Function*> made_;
  ptrdiff_t count_ = 0;
};

}  // namespace lanework::passes

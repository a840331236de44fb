#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "lanework/lanework.h"

namespace lanework::cli {

/// Also takes comments, NaN and Infinity, and refuses a member that is given twice.
nlohmann::json parse_json(std::string_view text);

/// A buffer that holds a JSON value in a type's layout.
Buffer load_json(const nlohmann::json& value, const Type& type, const Device& device);

/// A texture that holds nested lists of stored channels. If `format` is empty, the binding decides.
Texture load_json_texture(const nlohmann::json& value, const Binding& binding, std::string_view format,
                          const Device& device);

}  // namespace lanework::cli

// Samplers as JSON, with the members of WebGPU's GPUSamplerDescriptor and a few more.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "lanework/texture.h"

namespace lanework::host {

/// Returns one line, with the members that differ from their defaults.
std::string to_json(const Sampler& sampler);

/// Names and values may also be in snake case. Throws an InvalidCall error that names the member at fault.
Sampler sampler_from_json(const nlohmann::json& json);

}  // namespace lanework::host

// The files of shared/conformance, which have a JSON object on each line.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <vector>

namespace lanework::test {

inline std::vector<nlohmann::json> cases_in(const std::filesystem::path& path) {
  std::vector<nlohmann::json> cases;
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) cases.push_back(nlohmann::json::parse(line));
  return cases;
}

/// Whether a WGSL case needs a feature that lanework does not support.
inline bool needs_unsupported_feature(const nlohmann::json& item) {
  return std::ranges::any_of(item["features"], [](const nlohmann::json& feature) {
    return feature == "atomic_vec2u_min_max" || feature == "buffer_view" ||
           feature == "immediate_address_space" || feature == "subgroup_size_control";
  });
}

}  // namespace lanework::test

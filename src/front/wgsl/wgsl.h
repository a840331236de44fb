#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// The extensions that a device supports, by their names in `enable` directives.
struct Extensions {
  std::vector<std::string_view> offered;
  std::vector<std::string_view> implied;  ///< These need no `enable`.
};

/// Parses and checks a WGSL module. By default, every extension may be enabled. Throws a CompileError at the
/// first error.
std::unique_ptr<ir::Program> read(std::shared_ptr<const Source> source,
                                  const std::optional<Extensions>& extensions = {});

}  // namespace lanework::wgsl

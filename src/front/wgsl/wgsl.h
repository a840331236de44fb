#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// What a device allows, by the names of `enable`.
struct Extensions {
  std::vector<std::string_view> offered;
  std::vector<std::string_view> implied;  ///< These need no `enable`.
};

/// Parses and checks a WGSL module, by default with every extension on offer. Throws a CompileError at the
/// first fault.
std::unique_ptr<ir::Program> read(std::shared_ptr<const Source> source,
                                  const std::optional<Extensions>& extensions = {});

}  // namespace lanework::wgsl

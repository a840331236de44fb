#pragma once

#include <memory>

#include "ir/module.h"

namespace lanework::ir {

/// Parses and verifies the text that `print` writes. The numeric suffixes of names are optional. Each
/// instruction's origin is its position in this text, and errors are CompileErrors that point into it.
Module parse(std::shared_ptr<const Source> source);

}  // namespace lanework::ir

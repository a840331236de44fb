#pragma once

#include <memory>

#include "ir/module.h"

namespace lanework::ir {

/// Reads what `print` writes, and verifies it. Names need no numbers. Each instruction's origin is its place
/// in this text, and a fault is a CompileError that points there.
Module parse(std::shared_ptr<const Source> source);

}  // namespace lanework::ir

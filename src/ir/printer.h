#pragma once

#include <string>

#include "ir/module.h"

namespace lanework::ir {

enum class SourceLines : uint8_t { Shown, Omitted };

/// Returns the module as text. `parse` recovers everything from it except source locations. Values are
/// numbered in order, so equal modules print identically.
std::string print(const Module& module, SourceLines lines = SourceLines::Shown);

}  // namespace lanework::ir

#pragma once

#include <string>

#include "ir/module.h"

namespace lanework::ir {

enum class SourceLines : uint8_t { Shown, Omitted };

/// The module as text that `parse` reads back whole, but for the places in the source. Values are numbered in
/// order, so equal modules print alike.
std::string print(const Module& module, SourceLines lines = SourceLines::Shown);

}  // namespace lanework::ir

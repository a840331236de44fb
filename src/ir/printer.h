#pragma once

#include <string>

#include "ir/module.h"

namespace lanework::ir {

/// The module as text, for people. Values are numbered in order, so equal modules print alike.
std::string print(const Module& module);

}  // namespace lanework::ir

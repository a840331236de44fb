#pragma once

#include <string>

namespace lanework::random {

/// Names a finding of the interpreter that the checker's screen does not suspect, in a program or in the same
/// without one of its barriers. The screen must suspect each finding even when all others are settled. Empty
/// if there is none.
std::string missed_by_screen(const std::string& source);

}  // namespace lanework::random

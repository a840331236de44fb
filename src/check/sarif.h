#pragma once

#include <span>
#include <string>

#include "lanework/check.h"

namespace lanework::check {

/// The findings as a log in SARIF 2.1.0. Accepted ones are marked as suppressed.
std::string sarif_of(std::span<const Finding* const> findings);

}  // namespace lanework::check

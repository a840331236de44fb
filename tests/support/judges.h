// External compilers that act as oracles for exports: "dawn" (bench/judge.mjs) and "slang" (slang_judge.py).
// Each is a child process that starts on first use, and runs kernels on lavapipe.
#pragma once

#include <string>

#include "support/run.h"

namespace lanework::test {

/// Empty if the judge and lavapipe are both installed.
std::string why_judge_is_absent(const std::string& judge);
/// Empty if `refusal_by` works for the judge. Slang does not need lavapipe for that.
std::string why_judge_cannot_compile(const std::string& judge);

/// Returns the judge's error message for a shader, or an empty string if it accepts it.
std::string refusal_by(const std::string& judge, const std::string& source,
                       const std::string& entry = "main");

/// As `run`, for a module with one entry point and buffers by name. It throws if the judge refuses.
Buffers run_on(const std::string& judge, const Module& module, Buffers buffers, Workgroups workgroups);

}  // namespace lanework::test

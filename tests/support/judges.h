// Compilers that we did not write, which judge exports: "dawn" (bench/judge.mjs) and "slang"
// (slang_judge.py). Each is a child process that starts on first use, and runs kernels on lavapipe.
#pragma once

#include <string>

#include "support/run.h"

namespace lanework::test {

/// Empty if the judge and lavapipe are both installed.
std::string why_judge_is_absent(const std::string& judge);
/// Empty if it can give a `refusal_by`, which Slang can without lavapipe.
std::string why_judge_cannot_compile(const std::string& judge);

/// What a judge has against a shader; empty if it accepts it.
std::string refusal_by(const std::string& judge, const std::string& source,
                       const std::string& entry = "main");

/// As `run`, for a module with one entry point and buffers by name. It throws if the judge refuses.
Buffers run_on(const std::string& judge, const Module& module, Buffers buffers, Workgroups workgroups);

}  // namespace lanework::test

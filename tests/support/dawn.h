// Dawn on lavapipe, in a child process that starts on first use: bench/judge.mjs.
#pragma once

#include <string>

#include "support/run.h"

namespace lanework::test {

/// Empty if Dawn and lavapipe are both installed.
std::string why_dawn_is_absent();

/// What Dawn has against a shader; empty if it accepts it.
std::string refusal_by_dawn(const std::string& source);

/// As `run`, for a module with one entry point. It throws if Dawn refuses.
Buffers run_on_dawn(const Module& module, Buffers buffers, Workgroups workgroups);

}  // namespace lanework::test

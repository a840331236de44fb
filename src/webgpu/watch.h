// What LANEWORK_CHECK and LANEWORK_DUMP do with a dispatch. Only one thread runs dispatches so: that of the
// queue which all such devices share.
#pragma once

#include <string>

#include "webgpu/code.h"
#include "webgpu/settings.h"

namespace lanework::webgpu {

/// Gives the code its checker. Throws a Refusal for a wrong `lanework-ignore` comment.
void prepare_check(Code& code, const check::Watch& watch);

/// Runs a dispatch under the checker, and prints the findings that this process has not printed yet.
void run_checked(const Code& code, const runtime::Dispatch& dispatch, const check::Watch& watch);

/// Saves a dispatch before it runs, unless one with the same shader, constants and sizes is already saved.
void dump(const Code& code, const runtime::Dispatch& dispatch, const std::string& folder);

}  // namespace lanework::webgpu

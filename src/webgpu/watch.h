// What LANEWORK_CHECK and LANEWORK_DUMP do with a dispatch. Only one thread calls these: that of the queue
// which all such devices share.
#pragma once

#include <string>

#include "webgpu/code.h"
#include "webgpu/settings.h"

namespace lanework::webgpu {

/// Runs a dispatch under the checker, and prints the findings that this process has not printed yet.
void run_checked(const Code& code, const runtime::Dispatch& dispatch, Settings::Check mode);

/// Saves a dispatch before it runs, unless one with the same shader, constants and sizes is already saved.
void dump(const Code& code, const runtime::Dispatch& dispatch, const std::string& folder);

}  // namespace lanework::webgpu

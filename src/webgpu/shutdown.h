// The process may exit or fork while our threads work.
#pragma once

#include <memory>

#include "webgpu/worker.h"

namespace lanework::webgpu {

/// The threads that compile. When the caller's thread ends, it waits for their tasks.
Worker& compilers();
/// For all devices whose work is checked or saved.
std::shared_ptr<Worker> queue_that_exit_awaits();
/// Has the process exit with status 1, whatever the program says.
void fail_at_exit();

}  // namespace lanework::webgpu

// The process may exit or fork while our threads work.
#pragma once

#include <memory>

#include "webgpu/worker.h"

namespace lanework::webgpu {

/// Returns the compiler thread pool. The calling thread will wait for the pool's tasks when it exits.
Worker& compilers();
/// Returns the queue shared by all devices whose work is checked or dumped. `exit` waits for it to drain.
std::shared_ptr<Worker> queue_that_exit_awaits();

}  // namespace lanework::webgpu

// Runs a kernel as an ahead-of-time object, in a program of its own: bench/driver.c.
#pragma once

#include <string>

#include "support/run.h"

namespace lanework::test {

/// Empty if this machine can link and run objects for a target, perhaps under QEMU.
std::string why_objects_cannot_run(const std::string& target);

/// Like `run`. The object is linked with the C library alone.
Buffers run_object(const std::string& target, const Module& module, Buffers buffers,
                   Workgroups workgroups = {}, const KernelOptions& options = {});

}  // namespace lanework::test

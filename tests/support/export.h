// Kernels that are exported as WGSL, and then given to a *judge*: one of our devices, or "dawn".
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/run.h"

namespace lanework::test {

/// The interpreter, and Dawn if it is installed.
std::vector<std::string> present_judges();

/// The export, read back. It throws unless that has the same entry point and bindings.
Module exported(const Module& module, const KernelOptions& options = {});

/// As `run`.
Buffers run_export(const std::string& judge, const Module& module, Buffers buffers,
                   Workgroups workgroups = {}, const KernelOptions& options = {});

/// As `Kernel::dispatch`.
void dispatch_export(const std::string& judge, const Module& module, const KernelOptions& options,
                     Workgroups workgroups, std::span<const Argument> arguments);

}  // namespace lanework::test

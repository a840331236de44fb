// Exports kernels and passes them to a *judge*, a compiler that acts as the test oracle. The judges "wgsl"
// and "hlsl" read the export back with lanework's own front end and run it on the interpreter. judges.h has
// the external ones, "dawn" and "slang".
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/run.h"

namespace lanework::test {

bool reads_back(const std::string& judge);
Format format_for(const std::string& judge);
/// Returns the two round-trip judges, and the external ones that are installed.
std::vector<std::string> present_judges();

/// Exports a kernel and parses the result. Throws if its bindings differ from the original's.
Module exported(Format format, const Module& module, const KernelOptions& options = {});

/// Returns the judge's error message for the export, or an empty string if it accepts it.
std::string refusal_of_export(const std::string& judge, const Module& module,
                              const KernelOptions& options = {});

/// Like `run`, but runs the export on the judge.
Buffers run_export(const std::string& judge, const Module& module, Buffers buffers,
                   Workgroups workgroups = {}, const KernelOptions& options = {});

/// Like `Kernel::dispatch`, but runs the export on the judge.
void dispatch_export(const std::string& judge, const Module& module, const KernelOptions& options,
                     Workgroups workgroups, std::span<const Argument> arguments);

}  // namespace lanework::test

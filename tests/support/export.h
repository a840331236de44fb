// Kernels that are exported, and then given to a *judge*. "wgsl" and "hlsl" read that language back and run
// it on the interpreter; judges.h has "dawn" and "slang".
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/run.h"

namespace lanework::test {

bool reads_back(const std::string& judge);
Format format_for(const std::string& judge);
/// Those that read back, and the others that are installed.
std::vector<std::string> present_judges();

/// The export, read back. It throws unless that has the same bindings.
Module exported(Format format, const Module& module, const KernelOptions& options = {});

/// What a judge has against the export; empty if it accepts it.
std::string refusal_of_export(const std::string& judge, const Module& module,
                              const KernelOptions& options = {});

/// As `run`.
Buffers run_export(const std::string& judge, const Module& module, Buffers buffers,
                   Workgroups workgroups = {}, const KernelOptions& options = {});

/// As `Kernel::dispatch`.
void dispatch_export(const std::string& judge, const Module& module, const KernelOptions& options,
                     Workgroups workgroups, std::span<const Argument> arguments);

}  // namespace lanework::test

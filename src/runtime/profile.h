// Implements LANEWORK_PROFILE, and names machine code for `perf`.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "runtime/backend.h"

namespace lanework::runtime {

/// Starts the profile if the environment asks for one. Throws an Error if the variable's value is wrong, or
/// its file cannot be written.
void start_profile();

/// The name of the kernel's source, and of its entry point unless that is `main`.
std::string label_of(const ir::Module& kernel);

/// Calls the backend's `compile`. Under a profile, the kernel's compilations and dispatches are recorded.
std::unique_ptr<Executable> compile_profiled(Backend& backend, ir::Module kernel,
                                             const ir::CompileOptions& options, const ArtifactCache& cache);

/// Adds a symbol to this process's map for `perf`, if it runs under `perf` or has a profile.
void name_code(std::span<const std::byte> code, std::string_view name);

}  // namespace lanework::runtime

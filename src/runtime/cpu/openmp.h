// An OpenMP team spin-waits for milliseconds after its work, and would take half of each core from our
// threads. So in a program that has a team, as every program with PyTorch does, the main thread's dispatches
// run on it.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/cpu/workers.h"

namespace lanework::cpu {

/// Returns the processors that any OpenMP runtime in the process binds its threads to. A runtime may have
/// pinned the main thread to one of them when it was loaded.
std::vector<int> openmp_processors();

/// Returns the size of the calling thread's team, or 0 if there is none that it may use.
uint32_t openmp_team_size();

/// Like `run_on_workers`, but on the OpenMP team, which must exist.
void run_on_openmp(uint32_t threads, const Task& task);

}  // namespace lanework::cpu

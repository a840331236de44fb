// An OpenMP team spins for milliseconds after its work, and would take half of each core from threads of
// ours. So in a program that has one, as every program with PyTorch does, the main thread's dispatches run on
// that team.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/cpu/workers.h"

namespace lanework::cpu {

/// The processors that any OpenMP runtime in the process binds its threads to. It may have pinned the main
/// thread to one of them as it was loaded.
std::vector<int> openmp_processors();

/// How many threads the calling thread's team has; 0 if there is none that it may use.
uint32_t openmp_team_size();

/// As `run_on_workers`, where there is a team.
void run_on_openmp(uint32_t threads, const Task& task);

}  // namespace lanework::cpu

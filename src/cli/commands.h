// The commands that need a file of their own. main.cpp has the rest.
#pragma once

#include "cli/options.h"

namespace lanework::cli {

void bench(const Options& options);
/// Returns the exit status.
int check(const Options& options);
void trace(const Options& options);
void compile(const Options& options);
void explain(const Options& options);
void reflect(const Options& options);

}  // namespace lanework::cli

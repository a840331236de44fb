#pragma once

#include "check/screen_plan.h"
#include "ir/module.h"

namespace lanework::check {

struct Instrumentation {
  bool finds_uninitialized = true;
  bool locates_nans = false;  ///< See NumberGuards.
};

/// Makes a kernel in its whole form test itself. It then suspects each workgroup in which the interpreter
/// would find anything but unwritten outputs, and seldom another. That is for its own order of atomics, which
/// may be another legal one. Its buffers must not overlap.
ScreenPlan instrument(ir::Module& module, Instrumentation options);

}  // namespace lanework::check

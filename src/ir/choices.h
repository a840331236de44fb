#pragma once

#include "ir/module.h"

namespace lanework::ir {

/// Removes every Choose. Whatever uses its pointer is repeated in a Switch, once for each resource.
void expand_choices(Module& module);

}  // namespace lanework::ir

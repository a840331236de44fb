#pragma once

#include "back/text/names.h"

namespace lanework::wgsl::back {

text::Vocabulary vocabulary_for(const ir::Module& module);

}  // namespace lanework::wgsl::back

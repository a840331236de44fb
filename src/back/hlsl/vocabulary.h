#pragma once

#include "back/text/names.h"

namespace lanework::hlsl::back {

text::Vocabulary vocabulary();

}  // namespace lanework::hlsl::back

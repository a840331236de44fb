#include "front/hlsl/preprocessor.h"

#pragma once

#include "cosim/short_float.h"

namespace op {

using bfloat16 = cosim::ShortFloat<bfloat16_t>;

}  // namespace op

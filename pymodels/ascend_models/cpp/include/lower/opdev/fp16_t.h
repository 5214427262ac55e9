#pragma once

#include "cosim/short_float.h"

namespace op {

using fp16_t = cosim::ShortFloat<half>;

}  // namespace op

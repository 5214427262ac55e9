// The 8-bit floating types, which both Ascend C and PTO name.
#pragma once

#include "cosim/call.h"

using float8_e4m3_t = cosim::Float8<4>;
using float8_e5m2_t = cosim::Float8<5>;
using float8_e8m0_t = cosim::Float8<8>;
using hifloat8_t = cosim::Float8<0>;  // Its exponent has no fixed width.

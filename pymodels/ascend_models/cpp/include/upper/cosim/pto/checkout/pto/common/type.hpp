// Every header of the checkout starts with this one. It names what the vendor's compiler declares,
// in code that is never run here.
#pragma once

#define __fbuf__
#define __biasbuf__
#define __cce_get_tile_ptr(tile) (tile)

struct hifloat8_t;
struct float8_e4m3_t;
struct float8_e5m2_t;
struct float8_e8m0_t;
struct float4_e2m1x2_t;
struct float4_e1m2x2_t;
__aicore__ void set_vector_mask(uint64_t high, uint64_t low);

#include_next <pto/common/type.hpp>

// Every header of the checkout starts with this one. It names what the vendor's compiler declares,
// in code that is never run here.
#pragma once

#include "cosim/float8.h"

#define __fbuf__
#define __biasbuf__
#define __cce_get_tile_ptr(tile) (tile)

struct float4_e2m1x2_t;
struct float4_e1m2x2_t;
__aicore__ void set_vector_mask(uint64_t high, uint64_t low);
__aicore__ void set_ctrl(uint64_t bits);
__aicore__ uint64_t get_ctrl();
__aicore__ uint64_t sbitset0(uint64_t bits, int64_t number);
__aicore__ uint64_t sbitset1(uint64_t bits, int64_t number);

#include_next <pto/common/type.hpp>

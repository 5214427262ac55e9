// The older way to learn the address that `set_ffts_base_addr` takes.
#pragma once

#include "acl/acl.h"

using rtError_t = int32_t;
using rtStream_t = void*;
constexpr rtError_t RT_ERROR_NONE = 0;

inline rtError_t rtGetC2cCtrlAddr(uint64_t* address, uint32_t* length) {
    *length = 32;  // Our choice: the programs that we know of ignore it.
    return cosim::give(address, "acl.get_hardware_sync_addr");
}

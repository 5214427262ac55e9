// The few calls of the runtime below ACL that programs make beside it.
#pragma once

#include "runtime/rt_ffts.h"

// Programs often declare these for themselves, so cosim/linked/runtime.cpp defines them.
extern "C" {
rtError_t rtSetDevice(int32_t device);
rtError_t rtStreamCreate(rtStream_t* stream, int32_t priority);
rtError_t rtStreamDestroy(rtStream_t stream);
rtError_t rtGetAiCoreCount(uint32_t* count);
}

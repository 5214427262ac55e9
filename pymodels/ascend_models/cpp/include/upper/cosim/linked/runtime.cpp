// The calls of runtime/rt.h that programs declare for themselves.
#include "runtime/rt.h"

#pragma clang attribute push(__attribute__((weak)), apply_to = function)

rtError_t rtSetDevice(int32_t device) { return aclrtSetDevice(device); }
rtError_t rtStreamCreate(rtStream_t* stream, int32_t) { return aclrtCreateStream(stream); }
rtError_t rtStreamDestroy(rtStream_t stream) { return aclrtDestroyStream(stream); }
rtError_t rtGetAiCoreCount(uint32_t* count) { return cosim::give(count, "runtime.get_cube_count"); }

#pragma clang attribute pop

// The types of the host runtime, and how its calls reach Python.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cosim/call.h"

using aclError = int;
using aclrtStream = void*;
using aclrtEvent = void*;
using aclrtContext = void*;
using aclrtDrvMemHandle = void*;
using aclFloat16 = uint16_t;

constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0, ACL_ERROR_INVALID_PARAM = 100000,
                   ACL_ERROR_BAD_ALLOC = 200000, ACL_ERROR_FAILURE = 500001,
                   ACL_ERROR_RT_PARAM_INVALID = 107000, ACL_ERROR_RT_MEMORY_ALLOCATION = 207001,
                   ACL_ERROR_RT_STREAM_SYNC_TIMEOUT = 507046;

// No call that is modelled takes these two, but programs declare ones that do.
enum aclDataType {
    ACL_DT_UNDEFINED = -1,
    ACL_FLOAT,
    ACL_FLOAT16,
    ACL_INT8,
    ACL_INT32,
    ACL_UINT8,
    ACL_INT16 = 6,
    ACL_UINT16,
    ACL_UINT32,
    ACL_INT64,
    ACL_UINT64,
    ACL_DOUBLE,
    ACL_BOOL,
    ACL_BF16 = 27,
};
enum aclFormat { ACL_FORMAT_UNDEFINED = -1, ACL_FORMAT_NCHW, ACL_FORMAT_NHWC, ACL_FORMAT_ND };

namespace cosim {

inline aclError succeed(const char* name, std::initializer_list<Value> values = {}) {
    tell(name, values);
    return ACL_SUCCESS;
}

template <typename T>
aclError give(T* result, const char* name, std::initializer_list<Value> values = {}) {
    if (result == nullptr) {
        refuse("the pointer that is to receive the result is null");
    }
    *result = ask<T>(name, values);
    return ACL_SUCCESS;
}

}  // namespace cosim

inline float aclFloat16ToFloat(aclFloat16 value) { return __builtin_bit_cast(half, value); }
inline aclFloat16 aclFloatToFloat16(float value) {
    return __builtin_bit_cast(aclFloat16, static_cast<half>(value));
}

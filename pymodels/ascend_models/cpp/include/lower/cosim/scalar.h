// The scalar unit's cache, its ways around it, and atomics.
#pragma once

#include "cosim/call.h"

namespace cosim {

template <typename T, typename... Allowed>
constexpr bool is_one_of = (std::is_same_v<std::remove_cv_t<T>, Allowed> || ...);

// Keeps an argument from taking part in deduction, so that the pointer alone gives the type.
template <typename T>
using Like = std::enable_if_t<true, std::remove_cv_t<T>>;

}  // namespace cosim

__aicore__ inline void dcci(const volatile __gm__ void* address, uint64_t scope,
                            uint64_t target = CACHELINE_OUT) {
    const cosim::Value line = scope == ENTIRE_DATA_CACHE ? cosim::Value() : cosim::Value(address);
    cosim::tell("cce.dcci", {line, scope, target});
}

__aicore__ inline void dsb(mem_dsb_t scope) { cosim::tell("cce.dsb", {scope}); }

template <typename T>
__aicore__ inline std::remove_cv_t<T> ld_dev(__gm__ T* address, int16_t offset) {
    static_assert(std::is_integral_v<T>, "ld_dev loads an integer");
    return cosim::ask<std::remove_cv_t<T>>("cce.ld_dev", {address, offset});
}

template <typename T>
__aicore__ inline void st_dev(cosim::Like<T> value, __gm__ T* address, int16_t offset) {
    static_assert(std::is_integral_v<T> && !std::is_const_v<T>, "st_dev stores an integer");
    cosim::tell("cce.st_dev", {value, address, offset});
}

__aicore__ inline void set_st_atomic_cfg(atomic_type_t type, atomic_op_t) {
    cosim::tell("intrinsics.set_st_atomic_cfg", {type});
}

template <typename T>
__aicore__ inline void st_atomic(cosim::Like<T> value, __gm__ T* address) {
    static_assert(cosim::is_one_of<T, int8_t, int16_t, int32_t, half, bfloat16_t, float>,
                  "st_atomic adds int8_t, int16_t, int32_t, half, bfloat16_t or float");
    cosim::tell("intrinsics.st_atomic", {value, address});
}

#if __NPU_ARCH__ == 3510

__aicore__ inline void dci() { cosim::tell("cce.dci"); }

#define COSIM_ATOMIC(NAME, CALL, ...)                                                     \
    template <typename T>                                                                 \
    __aicore__ inline std::remove_cv_t<T> NAME(__gm__ T* address, cosim::Like<T> value) { \
        static_assert(cosim::is_one_of<T, __VA_ARGS__>, #NAME " takes " #__VA_ARGS__);    \
        return cosim::ask<std::remove_cv_t<T>>(CALL, {address, value});                   \
    }
COSIM_ATOMIC(atomicAdd, "cce.atomic_add", int32_t, uint32_t, int64_t, uint64_t, float)
COSIM_ATOMIC(atomicMax, "cce.atomic_max", int32_t, uint32_t, int64_t, uint64_t, float)
COSIM_ATOMIC(atomicMin, "cce.atomic_min", int32_t, uint32_t, int64_t, uint64_t, float)
COSIM_ATOMIC(atomicExch, "intrinsics.exchange", int32_t, uint32_t, int64_t, uint64_t, float)
#undef COSIM_ATOMIC

template <typename T>
__aicore__ inline std::remove_cv_t<T> atomicCAS(__gm__ T* address, cosim::Like<T> expected,
                                                cosim::Like<T> value) {
    static_assert(cosim::is_one_of<T, int32_t, uint32_t, int64_t, uint64_t, float>,
                  "atomicCAS takes a 32- or 64-bit integer, or float");
    return cosim::ask<std::remove_cv_t<T>>("cce.atomic_cas", {address, expected, value});
}

#endif

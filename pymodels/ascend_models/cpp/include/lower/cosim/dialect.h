// The keywords and types that the vendor's compiler adds to C++. Every file starts with this one.
#pragma once

#include <stddef.h>
#include <stdint.h>

// These stay as they are through preprocessing, so that an error quotes the user's own words. The
// compiler driver gives them their meaning afterwards.
#define __aicore__ __aicore__
#define __global__ __global__
#define __gm__ __gm__
#define __ubuf__ __ubuf__
#define __cbuf__ __cbuf__
#define __ca__ __ca__
#define __cb__ __cb__
#define __cc__ __cc__
#define __host_aicore__ __host_aicore__

// These tell the vendor's compiler how a function uses a tile or a pointer.
#define __in__
#define __out__
#define __tf__

#define __BLOCK_LOCAL__ [[block_local]]
#define __vector__ [[bisheng::core_ratio(0, 1)]] __aicore__
#define __cube__ [[bisheng::core_ratio(1, 0)]] __aicore__
#define __mix__(cubes, vectors) [[bisheng::core_ratio(cubes, vectors)]] __aicore__

using half = _Float16;
using float16_t = _Float16;
using bfloat16_t = __bf16;

// clang turns `kernel<<<blocks, l2, stream>>>(...)` into calls of these three.
extern "C" {
int cudaConfigureCall(uint32_t blocks, void* l2_control = nullptr, void* stream = nullptr);
int cudaSetupArgument(void* argument, size_t size, size_t offset);
int cudaLaunch(const void* stub);
}

// The few parts of the standard library that device code may use, beside all that is constexpr.
extern "C" __aicore__ void __cosim_assert_fail(const char* condition) __attribute__((noreturn));
extern "C" __aicore__ inline __attribute__((noreturn)) void __assert_fail(const char* condition,
                                                                          const char*, unsigned,
                                                                          const char*) noexcept {
    __cosim_assert_fail(condition);
}
extern "C" __aicore__ inline void* memcpy(void* to, const void* from, size_t size) noexcept {
    return __builtin_memcpy(to, from, size);
}
extern "C" __aicore__ inline void* memset(void* to, int byte, size_t size) noexcept {
    return __builtin_memset(to, byte, size);
}
__aicore__ inline void* operator new(size_t, void* place) noexcept { return place; }
__aicore__ inline void operator delete(void*, void*) noexcept {}
namespace std {  // libstdc++ names this in a branch that only the compiler takes.
__aicore__ inline void __glibcxx_assert_fail() { __builtin_trap(); }
}  // namespace std

#include "cosim/intrinsics.h"

// The CCE intrinsics, which the vendor's compiler declares in every file.
#pragma once

#include <stdint.h>

#include "cosim/call.h"

// The values are those of ascend_models.cce.
enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX };
enum event_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
enum pad_t { PAD_NONE };
enum atomic_op_t { ATOMIC_SUM };
enum atomic_type_t {
    ATOMIC_NONE,
    ATOMIC_F32,
    ATOMIC_F16,
    ATOMIC_S16,
    ATOMIC_S32,
    ATOMIC_S8,
    ATOMIC_BF16
};

#include "cosim/copies.h"
#include "cosim/identity.h"
#include "cosim/scalar.h"
#include "cosim/sync.h"

namespace cosim::builtins {

// The empty pack lets any other function of these names, such as std::min, win over these.
template <typename A, typename B, typename... None>
__aicore__ inline std::common_type_t<A, B> min(A a, B b, None...) {
    static_assert(sizeof...(None) == 0, "min takes two numbers");
    return b < a ? b : a;
}

template <typename A, typename B, typename... None>
__aicore__ inline std::common_type_t<A, B> max(A a, B b, None...) {
    static_assert(sizeof...(None) == 0, "max takes two numbers");
    return a < b ? b : a;
}

template <typename T, typename... None>
__aicore__ inline std::enable_if_t<std::is_signed_v<T>, T> abs(T number, None...) {
    static_assert(sizeof...(None) == 0, "abs takes one number");
    return number <= 0 ? 0 - number : number;
}

// An integer's root is rounded down.
template <typename T, typename... None>
__aicore__ inline std::enable_if_t<std::is_arithmetic_v<T>, T> sqrt(T number, None...) {
    static_assert(sizeof...(None) == 0, "sqrt takes one number");
    return __builtin_sqrtl(number);
}

[[noreturn]] __aicore__ inline void trap() { __builtin_trap(); }

}  // namespace cosim::builtins

// The compiler driver takes this line out of a file that has no device code.
using namespace cosim::builtins;

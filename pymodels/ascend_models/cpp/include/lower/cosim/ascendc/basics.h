// The types, constants and macros that all of Ascend C shares, and a core's identity.
#pragma once

#include <stdint.h>

#include <type_traits>

#include "cosim/call.h"
#include "cosim/float8.h"

#define GM_ADDR __gm__ uint8_t*

// Like the vendor's --cce-auto-sync, and on unless a build says otherwise.
#ifndef ASCEND_COSIM_AUTO_SYNC
#define ASCEND_COSIM_AUTO_SYNC 1
#endif

using fp8_e4m3fn_t = float8_e4m3_t;
using fp8_e5m2_t = float8_e5m2_t;
using fp8_e8m0_t = float8_e8m0_t;

namespace AscendC {

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

}  // namespace AscendC

#if defined(__DAV_CUBE__)
constexpr int32_t g_coreType = AscendC::AIC;
#elif defined(__DAV_VEC__)
constexpr int32_t g_coreType = AscendC::AIV;
#else
constexpr int32_t g_coreType = AscendC::MIX;
#endif

// They follow an `if`.
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)

// A kernel's body may give its ratio. The compiler driver finds the call, and removes it.
extern "C" __aicore__ void __cosim_ratio(int cubes, int vectors);
#define KERNEL_TASK_TYPE_DEFAULT(TYPE) __cosim_ratio(COSIM_RATIO_OF_##TYPE)
#define COSIM_RATIO_OF_KERNEL_TYPE_AIV_ONLY 0, 1
#define COSIM_RATIO_OF_KERNEL_TYPE_AIC_ONLY 1, 0
#define COSIM_RATIO_OF_KERNEL_TYPE_MIX_AIV_1_0 0, 1
#define COSIM_RATIO_OF_KERNEL_TYPE_MIX_AIC_1_0 1, 0
#define COSIM_RATIO_OF_KERNEL_TYPE_MIX_AIC_1_1 1, 1
#define COSIM_RATIO_OF_KERNEL_TYPE_MIX_AIC_1_2 1, 2

// On a device, the vendor's first two check nothing.
#ifndef ASSERT
#define ASSERT(CONDITION)
#endif
#define ASCENDC_ASSERT(CONDITION, ...)
#define ascendc_assert(CONDITION, ...)         \
    do {                                       \
        if (!(CONDITION)) {                    \
            __VA_OPT__(::printf(__VA_ARGS__);) \
            __cosim_assert_fail(#CONDITION);   \
        }                                      \
    } while (0)

namespace cosim {

constexpr bool kIs950 = __NPU_ARCH__ == 3510;
constexpr bool kIsCube = g_coreType == AscendC::AIC;

// Both kinds of core run a mixed kernel, and Ascend C skips what is meant for the other's pipes.
constexpr bool has_pipe(pipe_t pipe) {
    if (kIsCube) {
        return pipe != PIPE_V && !(pipe == PIPE_MTE3 && kIs950);
    }
    return pipe != PIPE_M && pipe != PIPE_MTE1 && pipe != PIPE_FIX;
}

}  // namespace cosim

namespace AscendC {

constexpr uint16_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8, MAX_REPEAT_TIMES = 255;
constexpr uint32_t TOTAL_UB_SIZE = (cosim::kIs950 ? 248 : 192) * 1024;

namespace Std {
using cosim::builtins::max, cosim::builtins::min;
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::is_floating_point, std::is_floating_point_v, std::is_integral, std::is_integral_v;
using std::is_same, std::is_same_v, std::remove_const, std::remove_cv, std::remove_cv_t;
}  // namespace Std

template <typename A, typename B>
using IsSameType = std::is_same<A, B>;
template <bool Condition, typename A, typename B>
using Conditional = std::conditional<Condition, A, B>;
template <typename T>
using PrimT = T;

template <typename T, typename... Allowed>
constexpr bool SupportType() {
    return cosim::is_one_of<T, Allowed...>;
}

// The record of a kernel's type, which the vendor's runtime reads from the binary.
enum KernelType {
    K_TYPE_AICORE = 1,
    K_TYPE_AIC,
    K_TYPE_AIV,
    K_TYPE_MIX_AIC_MAIN,
    K_TYPE_MIX_AIV_MAIN
};
enum FuncMetaType { F_TYPE_KTYPE = 1, F_TYPE_CROSS_CORE_SYNC, F_TYPE_MIX_TASK_RATION };
struct BaseTlv {
    unsigned short type, len;
};
struct FunMetaKType {
    BaseTlv head;
    unsigned int ktype;
};
struct FunLevelKType {
    FunMetaKType ktypeMeta;
};

// HCCL's kernels take this from Ascend C.
enum HcclReduceOp {
    HCCL_REDUCE_SUM,
    HCCL_REDUCE_PROD,
    HCCL_REDUCE_MAX,
    HCCL_REDUCE_MIN,
    HCCL_REDUCE_RESERVED
};

using ::printf;

template <typename... Arguments>
__aicore__ inline void PRINTF(const char* format, Arguments... arguments) {
    printf(format, arguments...);
}

// Counts the launch's cores of this kind, where `get_block_idx` counts blocks.
__aicore__ inline int64_t GetBlockIdx() {
    return get_block_idx() * get_subblockdim() + get_subblockid();
}
__aicore__ inline int64_t GetBlockNum() { return get_block_num(); }
__aicore__ inline int64_t GetSubBlockIdx() { return get_subblockid(); }
__aicore__ inline int64_t GetSubBlockNum() { return get_subblockdim(); }
__aicore__ inline int64_t GetTaskRatio() { return get_subblockdim(); }
__aicore__ inline int64_t GetTaskRation() { return get_subblockdim(); }
__aicore__ inline int64_t GetSystemCycle() { return get_sys_cnt(); }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
[[noreturn]] __aicore__ inline void Trap() { __builtin_trap(); }

}  // namespace AscendC

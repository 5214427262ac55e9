// Ascend C, as far as it is modelled: a core's identity, and buffers that hand out addresses.
#pragma once

#include <stdint.h>

#include <type_traits>

#include "cosim/tensors.h"

#define GM_ADDR __gm__ uint8_t*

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

namespace AscendC {

using ::printf;

// Counts the launch's cores of this kind, where `get_block_idx` counts blocks.
__aicore__ inline int64_t GetBlockIdx() {
    return get_block_idx() * get_subblockdim() + get_subblockid();
}
__aicore__ inline int64_t GetBlockNum() { return get_block_num(); }
__aicore__ inline int64_t GetSubBlockIdx() { return get_subblockid(); }
__aicore__ inline int64_t GetSubBlockNum() { return get_subblockdim(); }
__aicore__ inline int64_t GetTaskRation() { return get_subblockdim(); }
__aicore__ inline int64_t GetSystemCycle() { return get_sys_cnt(); }

__aicore__ inline void SetSyncBaseAddr(uint64_t address) { set_ffts_base_addr(address); }

// The message of `ffts_cross_core_sync`.
__aicore__ inline uint16_t GetffstMsg(uint16_t mode, uint16_t flag) {
    return cosim::ask<uint16_t>("cce.ffts_msg", {mode, flag});
}

template <pipe_t Pipe>
__aicore__ inline void PipeBarrier() {
    // As in the vendor's, a cube core skips the vector core's pipes that it lacks.
    constexpr bool lacking = Pipe == PIPE_V || (Pipe == PIPE_MTE3 && __NPU_ARCH__ == 3510);
    if constexpr (g_coreType != AIC || !lacking) {
        pipe_barrier(Pipe);
    }
}

}  // namespace AscendC

// Events, barriers, cross-core flags and the scalar cache.
#pragma once

#include "cosim/ascendc/tensors.h"

namespace AscendC {

// Each value holds its two pipes.
#define COSIM_ONE_WAY(A, B) A##_##B = PIPE_##A * 8 + PIPE_##B
#define COSIM_BOTH_WAYS(A, B) COSIM_ONE_WAY(A, B), COSIM_ONE_WAY(B, A)
enum class HardEvent : uint8_t {
    COSIM_BOTH_WAYS(S, V),
    COSIM_BOTH_WAYS(S, MTE2),
    COSIM_BOTH_WAYS(S, MTE3),
    COSIM_BOTH_WAYS(V, MTE1),
    COSIM_BOTH_WAYS(V, MTE2),
    COSIM_BOTH_WAYS(V, MTE3),
    COSIM_BOTH_WAYS(M, V),
    COSIM_BOTH_WAYS(M, MTE1),
    COSIM_BOTH_WAYS(M, MTE2),
    COSIM_BOTH_WAYS(M, FIX),
    COSIM_BOTH_WAYS(MTE1, MTE2),
    COSIM_BOTH_WAYS(MTE1, MTE3),
    COSIM_BOTH_WAYS(MTE1, FIX),
    COSIM_BOTH_WAYS(MTE2, MTE3),
    COSIM_BOTH_WAYS(MTE2, FIX),
    COSIM_ONE_WAY(V, V),
    COSIM_ONE_WAY(M, S),
    COSIM_ONE_WAY(FIX, S),
    COSIM_ONE_WAY(FIX, MTE3),
    COSIM_ONE_WAY(FIX, FIX),
    MAX = 64
};
#undef COSIM_BOTH_WAYS
#undef COSIM_ONE_WAY

using TEventID = int8_t;
using MutexID = uint8_t;

}  // namespace AscendC

namespace cosim {

constexpr pipe_t source_of(AscendC::HardEvent event) { return pipe_t(uint8_t(event) / 8); }
constexpr pipe_t target_of(AscendC::HardEvent event) { return pipe_t(uint8_t(event) % 8); }

}  // namespace cosim

namespace AscendC {

template <pipe_t Pipe>
__aicore__ inline void PipeBarrier() {
    if constexpr (cosim::has_pipe(Pipe) || !(cosim::kIsCube || cosim::kIs950)) {
        pipe_barrier(Pipe);
    }
}

template <HardEvent Event>
__aicore__ inline void SetFlag(int32_t id) {
    constexpr pipe_t source = cosim::source_of(Event), target = cosim::target_of(Event);
    if constexpr (source == target) {
        PipeBarrier<source>();
    } else if constexpr (cosim::has_pipe(source) && cosim::has_pipe(target)) {
        set_flag(source, target, id);
    }
}

template <HardEvent Event>
__aicore__ inline void WaitFlag(int32_t id) {
    constexpr pipe_t source = cosim::source_of(Event), target = cosim::target_of(Event);
    if constexpr (source != target && cosim::has_pipe(source) && cosim::has_pipe(target)) {
        wait_flag(source, target, id);
    }
}

template <pipe_t Source, pipe_t Target>
class TQueSync {
public:
    __aicore__ void SetFlag(TEventID id) { set_flag(Source, Target, id); }
    __aicore__ void WaitFlag(TEventID id) { wait_flag(Source, Target, id); }
};

// Only a 950 has mutexes. Elsewhere, the vendor's calls do nothing.
class Mutex {
public:
    template <pipe_t Pipe>
    static __aicore__ void Lock(MutexID id) {
        if constexpr (cosim::kIs950 && cosim::has_pipe(Pipe)) {
            cosim::tell("ascendc.mutexes.lock", {Pipe, id});
        }
    }
    template <pipe_t Pipe>
    static __aicore__ void Unlock(MutexID id) {
        if constexpr (cosim::kIs950 && cosim::has_pipe(Pipe)) {
            cosim::tell("ascendc.mutexes.unlock", {Pipe, id});
        }
    }
};

__aicore__ inline MutexID AllocMutexID() {
    return cosim::kIs950 ? cosim::ask<MutexID>("ascendc.pools.alloc_mutex_id") : 0;
}
__aicore__ inline void ReleaseMutexID(MutexID id) {
    cosim::tell("ascendc.pools.release_mutex_id", {id});
}

__aicore__ inline void SetSyncBaseAddr(uint64_t address) { set_ffts_base_addr(address); }

constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13,
                   SYNC_AIV_ONLY_ALL = 14;

// The message of `ffts_cross_core_sync`.
__aicore__ inline uint16_t GetffstMsg(uint16_t mode, uint16_t flag) {
    return cosim::ask<uint16_t>("cce.ffts_msg", {mode, flag});
}

template <uint8_t Mode, pipe_t Pipe>
__aicore__ inline void CrossCoreSetFlag(uint16_t flag) {
    if constexpr (cosim::has_pipe(Pipe) || !cosim::kIs950) {
        cosim::tell("ascendc.sync.set_cross_core", {Mode, Pipe, flag});
    }
}

template <uint8_t Mode = 0, pipe_t Pipe = PIPE_S>
__aicore__ inline void CrossCoreWaitFlag(uint16_t flag) {
    if constexpr (cosim::has_pipe(Pipe) || !cosim::kIs950) {
        cosim::tell("ascendc.sync.wait_cross_core", {Mode, Pipe, flag});
    }
}

struct SyncAllConfig {
    pipe_t triggerPipe, waitPipe;
};
inline constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};

template <bool IsVectorOnly = true, const SyncAllConfig& Config = DEFAULT_SYNC_ALL_CONFIG>
__aicore__ inline void SyncAll() {
    if constexpr (IsVectorOnly) {
        constexpr SyncAllConfig pipes = Config;
        cosim::tell("ascendc.sync.sync_vectors", {pipes.triggerPipe, pipes.waitPipe});
    } else {
        cosim::tell("ascendc.sync.sync_all");
    }
}

// These three wait on a workspace in global memory. They ask, since a loop that polls must be the
// last thing that its core has done.
template <bool IsVectorOnly = true>
__aicore__ inline void SyncAll(const GlobalTensor<int32_t>& workspace,
                               const LocalTensor<int32_t>& scratch, int32_t cores = 0) {
    if constexpr (!cosim::kIsCube) {
        cosim::ask<int>("ascendc.soft_sync.barrier",
                        {workspace.operand(), scratch.operand(), cores, IsVectorOnly});
    }
}

#define COSIM_FLIP(NAME, VALUE)                                                                \
    template <bool IsVectorOnly = true>                                                        \
    __aicore__ inline void NAME(const GlobalTensor<int32_t>& workspace,                        \
                                const LocalTensor<int32_t>& scratch, int32_t block,            \
                                int32_t event) {                                               \
        if constexpr (!cosim::kIsCube) {                                                       \
            cosim::ask<int>("ascendc.soft_sync.flip", {workspace.operand(), scratch.operand(), \
                                                       block, event, IsVectorOnly, VALUE});    \
        }                                                                                      \
    }
COSIM_FLIP(IBSet, 1)
COSIM_FLIP(IBWait, 0)
#undef COSIM_FLIP

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <MemDsbT Scope>
__aicore__ inline void DataSyncBarrier() {
    dsb(static_cast<mem_dsb_t>(Scope));
}

template <typename T, CacheLine Scope, DcciDst Target = DcciDst::CACHELINE_OUT>
__aicore__ inline void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
    dcci(tensor.GetPhyAddr(), static_cast<uint64_t>(Scope), static_cast<uint64_t>(Target));
}

template <typename T>
__aicore__ inline T ReadGmByPassDCache(__gm__ T* address) {
    return ld_dev(address, 0);
}

template <typename T>
__aicore__ inline void WriteGmByPassDCache(__gm__ T* address, T value) {
    static_assert(std::is_integral_v<T>, "WriteGmByPassDCache stores an integer");
    cosim::tell("intrinsics.write_past_the_cache", {value, address});
}

// The newer manual's spelling.
template <typename T>
__aicore__ inline T ReadGmBypassDCache(__gm__ T* address) {
    return ReadGmByPassDCache(address);
}

template <typename T>
__aicore__ inline void WriteGmBypassDCache(__gm__ T* address, T value) {
    WriteGmByPassDCache(address, value);
}

#if __NPU_ARCH__ == 3510

#define COSIM_ATOMIC(NAME, INTRINSIC)                      \
    template <typename T>                                  \
    __aicore__ inline T NAME(__gm__ T* address, T value) { \
        return INTRINSIC(address, value);                  \
    }
COSIM_ATOMIC(AtomicAdd, atomicAdd)
COSIM_ATOMIC(AtomicMax, atomicMax)
COSIM_ATOMIC(AtomicMin, atomicMin)
COSIM_ATOMIC(AtomicExch, atomicExch)
#undef COSIM_ATOMIC

template <typename T>
__aicore__ inline T AtomicCas(__gm__ T* address, T expected, T value) {
    return atomicCAS(address, expected, value);
}

#endif

}  // namespace AscendC

// Filling global memory, and the turns and barriers that some of the cores make of it.
#pragma once

#include "cosim/ascendc/arithmetic.h"
#include "cosim/ascendc/queues.h"

namespace AscendC {

// The UB that the TPipe has not handed out.
template <typename T, TPosition Position>
__aicore__ inline bool PopStackBuffer(LocalTensor<T>& tensor) {
    const auto start = cosim::ask<uint32_t>("ascendc.pools.first_unused_byte");
    tensor = LocalTensor<T>(Position, start, (TOTAL_UB_SIZE - start) / sizeof(T));
    return true;
}

}  // namespace AscendC

namespace cosim {

// Leaves its last copy in flight.
template <typename T>
__aicore__ inline void fill(const AscendC::GlobalTensor<T>& dst, uint64_t count, T value,
                            uint32_t most_bytes) {
    using namespace AscendC;
    if constexpr (!kIsCube) {
        LocalTensor<T> spare;
        PopStackBuffer<T, TPosition::LCM>(spare);
        const uint64_t step = Std::min<uint64_t>(spare.GetSize(), most_bytes / sizeof(T));
        Duplicate(spare, value, step);
        const auto id = GetTPipePtr()->FetchEventID(HardEvent::V_MTE3);
        SetFlag<HardEvent::V_MTE3>(id);
        WaitFlag<HardEvent::V_MTE3>(id);
        for (uint64_t done = 0; done < count; done += step) {
            const uint32_t bytes = Std::min(step, count - done) * sizeof(T);
            DataCopyPad(dst[done], spare, DataCopyExtParams(1, bytes, 0, 0, 0));
        }
    }
}

}  // namespace cosim

namespace AscendC {

template <typename T>
__aicore__ inline void InitOutput(GlobalTensor<T> dst, uint32_t count, T value = 0) {
    cosim::fill(dst, count, value, 255 * 32);
}

template <typename T>
__aicore__ inline void InitGlobalMemory(GlobalTensor<T>& dst, uint64_t count, T value) {
    cosim::fill(dst, count, value, 255 * 256);
    if constexpr (!cosim::kIsCube) {
        PipeBarrier<PIPE_MTE3>();
    }
}

// The newer manual's name.
template <typename T>
__aicore__ inline void Fill(GlobalTensor<T>& dst, uint64_t count, T value) {
    InitGlobalMemory(dst, count, value);
}

// Like the soft SyncAll, these ask, since they may poll.
#define COSIM_TURN(NAME, FUNCTION)                                      \
    __aicore__ inline void NAME(const GlobalTensor<int32_t>& workspace, \
                                const LocalTensor<int32_t>& scratch) {  \
        if constexpr (!cosim::kIsCube) {                                \
            cosim::ask<int>("ascendc.soft_sync." FUNCTION,              \
                            {workspace.operand(), scratch.operand()});  \
        }                                                               \
    }
COSIM_TURN(InitDetermineComputeWorkspace, "start_turns")
COSIM_TURN(WaitPreBlock, "await_turn")
COSIM_TURN(NotifyNextBlock, "pass_turn")
#undef COSIM_TURN

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

// One group of vector cores waits for another. Each side counts the other's calls.
template <PipeMode Mode>
class GroupBarrier {
    static_assert(Mode == PipeMode::MTE3_MODE, "GroupBarrier has only PipeMode::MTE3_MODE");

public:
    __aicore__ GroupBarrier(__gm__ uint8_t* workspace, uint32_t arrivers, uint32_t waiters)
        : arrivals_(reinterpret_cast<__gm__ int32_t*>(workspace)),
          departures_(reinterpret_cast<__gm__ int32_t*>(workspace + 64)),
          arrivers_(arrivers),
          waiters_(waiters) {}

    __aicore__ void Arrive(uint32_t index) {
        meet(departures_, index, rounds_ * waiters_, arrivals_);
        rounds_++;
        has_arrived_ = true;
    }
    __aicore__ void Wait(uint32_t index) {
        rounds_ += !has_arrived_;
        has_arrived_ = false;
        meet(arrivals_, index, rounds_ * arrivers_, departures_);
    }
    __aicore__ uint64_t GetWorkspaceLen() { return 512 * Std::max(arrivers_, waiters_); }

private:
    __aicore__ void meet(__gm__ int32_t* awaited, uint32_t index, uint32_t count,
                         __gm__ int32_t* raised) {
        if constexpr (!cosim::kIsCube) {
            cosim::ask<int>("ascendc.soft_sync.await_and_count",
                            {awaited, index, count, raised, Std::max(arrivers_, waiters_)});
        }
    }

    __gm__ int32_t *arrivals_, *departures_;
    uint32_t arrivers_, waiters_, rounds_ = 0;
    bool has_arrived_ = false;
};

}  // namespace AscendC

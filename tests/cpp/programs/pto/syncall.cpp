// Every form of SYNCALL, on two blocks of a cube core and two vector cores. Each core that takes
// part writes a line, meets the others, and then reads all their lines.
#include <assert.h>
#include <stdio.h>

#include <pto/pto-inst.hpp>

#include "acl/acl.h"

using namespace pto;

constexpr int kBlocks = 2, kCores = 3 * kBlocks, kLine = 16, kWords = kCores * kLine;
constexpr auto Soft = SyncAllMode::Soft, Hard = SyncAllMode::Hard;
constexpr auto AIV = SyncCoreType::AIVOnly, AIC = SyncCoreType::AICOnly, Mix = SyncCoreType::Mix;

#ifdef PTO_NPU_ARCH_A2A3
#define SLOTS_OF_CUBES(X) X(AIC, kSlots, SYNCALL<Soft>(workspace, l1))
#else
#define SLOTS_OF_CUBES(X)
#endif

// A form gives the cores that meet, what it leaves in the workspace, and the call.
enum Trace { kNothing, kCounter, kSlots };
#define FORMS(X)                                            \
    X(AIV, kNothing, SYNCALL())                             \
    X(AIC, kNothing, SYNCALL<AIC>())                        \
    X(Mix, kNothing, SYNCALL<Mix>())                        \
    X(AIV, kNothing, SYNCALL<Hard>(workspace))              \
    X(Mix, kNothing, SYNCALL<Hard>(workspace, ub, l1))      \
    X(AIV, kCounter, SYNCALL<Soft>(workspace, 2 * kBlocks)) \
    X(AIC, kCounter, SYNCALL<Soft, AIC>(workspace))         \
    X(Mix, kCounter, SYNCALL<Soft, Mix>(workspace, cores))  \
    X(Mix, kSlots, SYNCALL<Soft>(workspace, ub, l1, cores)) \
    SLOTS_OF_CUBES(X)

struct Round {
    int32_t lines[kWords], workspace[kWords];
};

// The cube cores are numbered first.
constexpr bool takes_part(SyncCoreType type, int core) {
    return type == Mix || (type == AIC) == (core < kBlocks);
}

template <typename Meet>
PTO_INTERNAL void exchange(SyncCoreType type, __gm__ int32_t* lines, Meet meet) {
#ifdef __DAV_VEC__
    const int own = kBlocks + 2 * get_block_idx() + get_subblockid();
#else
    const int own = get_block_idx();
#endif
    if (takes_part(type, own)) {
        lines[own * kLine] = own + 1;
        dcci(lines + own * kLine, SINGLE_CACHE_LINE);
    }
    meet();
    for (int core = 0; core < kCores; core++) {
        if (takes_part(type, own) && takes_part(type, core)) {
            dcci(lines + core * kLine, SINGLE_CACHE_LINE);
            assert(lines[core * kLine] == core + 1);
        }
    }
}

[[bisheng::core_ratio(1, 2)]] __global__ AICORE void meet_in_every_way(
    [[maybe_unused]] uint64_t ffts, __gm__ Round* round) {
#ifdef PTO_NPU_ARCH_A2A3
    set_ffts_base_addr(ffts);
#endif
    GlobalTensor<int32_t, Shape<>, Stride<>> workspace(nullptr);
    Tile<TileType::Vec, int32_t, 1, SYNCALL_SOFT_SLOT_INT32> ub;
    Tile<TileType::Mat, int32_t, 1, SYNCALL_SOFT_SLOT_INT32> l1;
    TASSIGN(ub, 0x400);
    assert(ub.data() == (__ubuf__ int32_t*)0x400);
    l1.data() = reinterpret_cast<__cbuf__ int32_t*>(0);
    int cores = kCores;
#define RUN(TYPE, TRACE, ...)             \
    TASSIGN(workspace, round->workspace); \
    exchange(TYPE, round++->lines, [&] { __VA_ARGS__; });
    FORMS(RUN)
}

bool is_right(const Round& round, SyncCoreType type, Trace trace) {
    const int cores = type == Mix ? kCores : type == AIC ? kBlocks : 2 * kBlocks;
    bool right = true;
    for (int core = 0; core < kCores; core++) {
        const int due = trace == kSlots ? core < cores : trace == kCounter && core == 0 ? cores : 0;
        right &= round.workspace[core * SYNCALL_SOFT_SLOT_INT32] == due;
        right &= round.lines[core * kLine] == (takes_part(type, core) ? core + 1 : 0);
    }
    return right;
}

int main() {
    Round rounds[16], *round = rounds;
    void *memory, *ffts = nullptr;
    aclInit(nullptr);
    aclrtSetDevice(0);
#ifdef PTO_NPU_ARCH_A2A3
    aclrtGetHardwareSyncAddr(&ffts);
#endif
    aclrtMalloc(&memory, sizeof rounds, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(memory, sizeof rounds, 0, sizeof rounds);
    meet_in_every_way<<<kBlocks, nullptr, nullptr>>>((uint64_t)ffts, static_cast<Round*>(memory));
    aclrtSynchronizeStream(nullptr);
    aclrtMemcpy(rounds, sizeof rounds, memory, sizeof rounds, ACL_MEMCPY_DEVICE_TO_HOST);
    int failures = 0;
#define VERIFY(TYPE, TRACE, ...)                         \
    if (!is_right(*round++, TYPE, TRACE)) {              \
        failures += printf("wrong: %s\n", #__VA_ARGS__); \
    }
    FORMS(VERIFY)
    aclrtFree(memory);
    aclrtResetDevice(0);
    aclFinalize();
    return failures != 0;
}

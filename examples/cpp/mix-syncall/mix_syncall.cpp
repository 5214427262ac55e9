// Every cube and vector core publishes a number, all meet in a SYNCALL, and each then reads the
// number of the next core. Argument: BLOCKS.
#include <cstdio>
#include <pto/pto-inst.hpp>
#include <string>
#include <vector>

#include "acl/acl.h"

// A write-back carries a whole cache line, so each core has a line of its own.
struct alignas(64) Slot {
    int32_t value;
};

__aicore__ inline int core_number() {
#if defined(__DAV_VEC__)
    return 3 * get_block_idx() + 1 + get_subblockid();
#else
    return 3 * get_block_idx();
#endif
}

__aicore__ inline void publish(__gm__ Slot* slot, int32_t value) {
    slot->value = value;
    dcci(slot, SINGLE_CACHE_LINE);
    dsb(DSB_DDR);
}

[[bisheng::core_ratio(1, 2)]] __global__ __aicore__ void read_the_next(uint64_t ffts,
                                                                       __gm__ Slot* numbers,
                                                                       __gm__ Slot* seen) {
    set_ffts_base_addr(ffts);
    const int me = core_number(), cores = 3 * get_block_num();
    publish(numbers + me, 100 + me);
    pto::SYNCALL<pto::SyncCoreType::Mix>();
    publish(seen + me, numbers[(me + 1) % cores].value);
}

int main(int, char** argv) {
    const int blocks = std::stoi(argv[1]), cores = 3 * blocks;
    const size_t size = cores * sizeof(Slot);
    void *ffts, *numbers, *seen;
    aclrtSetDevice(0);
    aclrtGetHardwareSyncAddr(&ffts);
    aclrtMalloc(&numbers, size, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&seen, size, ACL_MEM_MALLOC_HUGE_FIRST);

    read_the_next<<<blocks, nullptr, nullptr>>>(
        reinterpret_cast<uint64_t>(ffts), static_cast<Slot*>(numbers), static_cast<Slot*>(seen));
    aclrtSynchronizeStream(nullptr);

    std::vector<Slot> got(cores);
    aclrtMemcpy(got.data(), size, seen, size, ACL_MEMCPY_DEVICE_TO_HOST);
    int right = 0;
    for (int core = 0; core < cores; core++) {
        right += got[core].value == 100 + (core + 1) % cores;
    }
    std::printf("%d of %d cores saw their neighbour's number\n", right, cores);
    aclrtFree(numbers);
    aclrtFree(seen);
    return right == cores ? 0 : 1;
}

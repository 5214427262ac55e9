// A core that finds its partner's word unset does other work, and then uses the value that it read.
//
// It fails when the partner is late. Cure: read the word again until it is set. -D FIXED does that.
#include <assert.h>

#include "acl/acl.h"
#include "kernel_operator.h"

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void pair(__gm__ int32_t* words) {
    if (get_block_idx() == 0) {
        atomicAdd(words, 7);
        return;
    }
    for (int turn = 0; turn < 200; turn++) {
        st_dev(turn, words + 32, 0);
        ld_dev(words + 32, 0);
    }
    int32_t seen = atomicAdd(words, 0);
#ifdef FIXED
    while (seen == 0) {
        seen = atomicAdd(words, 0);
    }
#endif
    st_dev(seen, words + 16, 0);
}

int main() {
    aclrtStream stream = nullptr;
    void* memory = nullptr;
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtCreateStream(&stream);
    aclrtMalloc(&memory, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(memory, 256, 0, 256);
    int32_t* words = static_cast<int32_t*>(memory);
    pair<<<2, nullptr, stream>>>(words);
    aclrtSynchronizeStream(stream);
    int32_t result = 0;
    aclrtMemcpy(&result, sizeof result, words + 16, sizeof result, ACL_MEMCPY_DEVICE_TO_HOST);
    assert(result == 7);
}

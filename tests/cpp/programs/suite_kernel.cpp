#include "kernel_operator.h"
#include "shmem.h"

[[bisheng::core_ratio(0, 1)]] __global__ __aicore__ void to_next(__gm__ int32_t* word, int value,
                                                                 bool meets) {
    aclshmem_int32_p(word, value, (aclshmem_my_pe() + 1) % aclshmem_n_pes());  // put
    if (meets) {
        aclshmemx_barrier_all_vec();  // barrier
    }
}

void pass_on(void* stream, int32_t* word, int value, bool meets) {
    to_next<<<1, nullptr, stream>>>(word, value, meets);
}

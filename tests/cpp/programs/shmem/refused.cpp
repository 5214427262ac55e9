// Each line with a comment must be a compile error whose message holds the comment's words.
#include "device/gm2gm/engine/shmem_device_rdma.h"
#include "device/gm2gm/engine/shmem_device_sdma.h"
#include "shmem.h"

ACLSHMEM_GLOBAL void kernel(__gm__ int8_t* bytes, __gm__ int32_t* words, __gm__ double* reals) {
    __ubuf__ int8_t* ub = nullptr;
    aclshmem_int32_put(words, bytes, 1, 0);                       // no matching function
    aclshmem_int8_put(bytes, ub, 1, 0);                           // no matching function
    aclshmemx_udma_put_nbi(bytes, bytes, bytes, 1, 0);            // no matching function
    aclshmemx_udma_put_signal_nbi(bytes, bytes, 1, words, 1, 0);  // no matching function
    aclshmem_malloc(64);                                          // no matching function
    aclshmem_double_wait_until(reals, 0, 0);                      // aclshmem_double_wait_until
    aclshmem_sync_all();                                          // never defines it
}

void host(half* halves, int32_t* words) {
    aclshmem_quiet();                         // no matching function
    aclshmem_half_put(halves, halves, 1, 0);  // no matching function
    aclshmem_int32_atomic_inc(words, 0);      // no matching function
    aclshmem_int32_test(words, 0, 0);         // no matching function
    aclshmemx_set_rdma_config(0, 128, 0);     // does not model aclshmemx_set_rdma_config
}

int main() {}

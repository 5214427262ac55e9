#include "shmem.h"

ACLSHMEM_GLOBAL_VECTOR void shift(__gm__ int* inbox, __gm__ int* outbox) {
    const int right = (aclshmem_my_pe() + 1) % aclshmem_n_pes();
    aclshmemx_udma_put_nbi(inbox, outbox, (__ubuf__ int*)0, 16, right);
    aclshmemx_barrier_all_vec();
}

void launch_shift(int* inbox, int* outbox) { shift<<<1, nullptr, nullptr>>>(inbox, outbox); }

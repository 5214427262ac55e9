// A kernel for a Python host, which has no need to initialise SHMEM.
#include "shmem.h"

ACLSHMEM_GLOBAL_VECTOR void pass_on(__gm__ int32_t* word) {
    aclshmem_int32_p(word, 10 + aclshmem_my_pe(), (aclshmem_my_pe() + 1) % aclshmem_n_pes());
    aclshmem_barrier_all();
}

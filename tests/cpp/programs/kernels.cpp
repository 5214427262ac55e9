// Kernels for a Python host.
#include "kernel_operator.h"
#include "shmem.h"

struct Recipe {
    int8_t sign;
    int64_t offset;
};

ACLSHMEM_GLOBAL_VECTOR void mixed(__gm__ double* out, Recipe recipe, int16_t small, half h,
                                  bfloat16_t b, bool yes, uint64_t address, __gm__ int* nothing) {
    out[0] = recipe.sign * recipe.offset + small + static_cast<float>(h) + static_cast<float>(b) +
             yes + ROUNDS;
    out[1] = *reinterpret_cast<__gm__ double*>(address) + (nothing == nullptr);
    dcci(out, SINGLE_CACHE_LINE);
}

template <typename T>
ACLSHMEM_GLOBAL_VECTOR void to_next_pe(__gm__ T* inbox, T value) {
    const int next = (aclshmem_my_pe() + 1) % aclshmem_n_pes();
    *static_cast<__gm__ T*>(aclshmem_ptr(inbox, next)) = value;  // store
    aclshmem_quiet();
    aclshmemx_barrier_all_vec();
}
template __global__ __aicore__ void to_next_pe<float>(__gm__ float*, float);
template __global__ __aicore__ void to_next_pe<int>(__gm__ int*, int);

int main() { return 1; }  // A Python host takes its place.

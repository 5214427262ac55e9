// Helpers from inside the vendor's device library, which its shmem.h lets every kernel call.
#pragma once

#include "cosim/shmem/device.h"
#include "cosim/shmem/layout.h"

// The calls of this layer do not look at the record, so a store to it changes none of them.
__aicore__ inline __gm__ aclshmem_device_host_state_t* aclshmemi_get_state() {
    cosim::shmem::describe_state();
    return cosim::ask<__gm__ aclshmem_device_host_state_t*>("shmem_state.device_record");
}

__aicore__ inline int aclshmemi_get_my_pe() { return aclshmem_my_pe(); }
__aicore__ inline int aclshmemi_get_total_pe() { return aclshmem_n_pes(); }
__aicore__ inline uint64_t aclshmemi_get_heap_size() { return aclshmemi_get_state()->heap_size; }

template <typename T>
__aicore__ inline T aclshmemi_load(__gm__ T* address) {
    return *address;
}

template <typename T>
__aicore__ inline void aclshmemi_store(__gm__ T* address, T value) {
    *address = value;
}

__aicore__ inline void dcci_cacheline(__gm__ uint8_t* address) { dcci(address, SINGLE_CACHE_LINE); }
__aicore__ inline void dcci_entire_cache() { dcci(nullptr, ENTIRE_DATA_CACHE); }

// As the vendor's does, it also takes the line of the first byte past the range.
__aicore__ inline void dcci_cachelines(__gm__ uint8_t* address, uint64_t size) {
    cosim::tell("cce.dcci_cachelines", {address, size + 1});
}

__aicore__ inline void aclshmemi_barrier_core_soft() {
    cosim::tell("shmem_calls.barrier_of_cores");
}

template <bool VectorCoresOnly = true>
__aicore__ inline void aclshmemi_barrier(aclshmem_team_t team) {
    cosim::tell(VectorCoresOnly ? "shmem.barrier_vec" : "shmem.barrier", {team});
}

// The body of the kernel that aclshmemx_handle_wait queues.
__aicore__ inline void aclshmemi_handle(aclshmem_team_t team) {
    if (aclshmem_team_my_pe(team) >= 0) {
        cosim::tell("shmem_calls.handle_wait_on_core", {team});
    }
}

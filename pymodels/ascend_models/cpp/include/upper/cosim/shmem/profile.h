// The host's side of the cycle profile, which the PE that SHMEM_CYCLE_PROF_PE names keeps.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"

namespace cosim::shmem {

inline void* device_profile = nullptr;

inline void start_profile(int32_t pe) {
    const char* chosen = getenv("SHMEM_CYCLE_PROF_PE");
    device_profile = nullptr;
    if (chosen != nullptr && atoi(chosen) == pe) {
        device_profile = ask<void*>("shmem_state.start_profile", {sizeof(aclshmem_prof_pe_t)});
        aclrtMemcpy(static_cast<char*>(device_profile) + offsetof(aclshmem_prof_pe_t, pe_id),
                    sizeof pe, &pe, sizeof pe, ACL_MEMCPY_HOST_TO_DEVICE);
    }
}

inline void print_profile(const aclshmem_prof_pe_t& profile) {
    printf("%6s %6s %14s %8s\n", "block", "frame", "cycles", "count");
    for (int block = 0; block < ACLSHMEM_CYCLE_PROF_MAX_BLOCK; block++) {
        const aclshmem_prof_block_t& each = profile.block_prof[block];
        for (int frame = 0; frame < ACLSHMEM_CYCLE_PROF_FRAME_CNT; frame++) {
            if (each.ccount[frame] != 0) {
                printf("%6d %6d %14ld %8ld\n", block, frame, each.cycles[frame],
                       each.ccount[frame]);
            }
        }
    }
}

}  // namespace cosim::shmem

// On the other PEs it does nothing.
COSIM_HOST void aclshmemx_get_prof(aclshmem_prof_pe_t** result, bool verbose) {
    static aclshmem_prof_pe_t copy;
    if (cosim::shmem::device_profile == nullptr) {
        return;
    }
    aclrtMemcpy(&copy, sizeof copy, cosim::shmem::device_profile, sizeof copy,
                ACL_MEMCPY_DEVICE_TO_HOST);
    if (result != nullptr) {
        *result = &copy;
    }
    if (verbose) {
        cosim::shmem::print_profile(copy);
    }
}

COSIM_HOST void aclshmemx_show_prof() { aclshmemx_get_prof(nullptr, true); }

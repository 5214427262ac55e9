// Adds the cycles between two marks in a kernel to a frame of the profile, if this PE keeps one.
#pragma once

#include "shmem.h"

namespace cosim::shmem {

__aicore__ __inline__ void mark_profile(int64_t frame, bool is_end) {
    __gm__ aclshmem_prof_pe_t* profile = aclshmemi_get_state()->profs;
    if (profile == nullptr || frame >= ACLSHMEM_CYCLE_PROF_FRAME_CNT) {
        return;
    }
    pipe_barrier(PIPE_ALL);
    const int64_t now = get_sys_cnt();
    __gm__ aclshmem_prof_block_t& own = profile->block_prof[AscendC::GetBlockIdx()];
    own.cycles[frame] += is_end ? now : -now;
    if (is_end) {
        own.ccount[frame]++;
    }
}

}  // namespace cosim::shmem

#define SHMEMI_PROF_START(FRAME) cosim::shmem::mark_profile(FRAME, false);
#define SHMEMI_PROF_END(FRAME) cosim::shmem::mark_profile(FRAME, true);

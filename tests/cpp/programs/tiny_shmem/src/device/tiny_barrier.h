// A barrier for which each PE has one core: the first vector core of the launch.
#pragma once

#include "tiny_state.h"

ACLSHMEM_DEVICE void aclshmem_barrier(aclshmem_team_t handle) {
    if (g_coreType != AscendC::AIV || AscendC::GetBlockIdx() != 0) {
        return;
    }
    __gm__ aclshmemx_team_t& team = *tiny_state().team_pools[handle];
    auto* flag = (__gm__ int32_t*)(tiny_state().sync_pool + team.team_idx * SYNC_ARRAY_SIZE);
    auto* counter =
        (__gm__ int32_t*)(tiny_state().sync_counter + team.team_idx * SYNC_COUNTER_SIZE);
    const int32_t count = ++*counter;
    *flag = count;
    if (tiny::bug != tiny::kNoDcciOfFlag) {
        dcci(flag, SINGLE_CACHE_LINE);
    }
    for (int rank = tiny::bug == tiny::kBarrierSkipsPeer; rank < team.size; rank++) {
        auto* theirs = (__gm__ int32_t*)aclshmem_ptr(flag, team.pe_mapping[rank]);
        while (rank != team.mype && ld_dev(theirs, 0) < count) {
        }
    }
}

ACLSHMEM_DEVICE void aclshmemx_barrier_vec(aclshmem_team_t handle) { aclshmem_barrier(handle); }

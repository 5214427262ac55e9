// The calls that are the same on the host and in kernels: teams' ranks, and barriers.
#pragma once

#include "cosim/call.h"

#define COSIM_TEAM_CALLS(SIDE)                                                                 \
    SIDE int aclshmem_team_my_pe(aclshmem_team_t team) {                                       \
        return cosim::ask<int>("shmem.team_my_pe", {team});                                    \
    }                                                                                          \
    SIDE int aclshmem_team_n_pes(aclshmem_team_t team) {                                       \
        return cosim::ask<int>("shmem.team_n_pes", {team});                                    \
    }                                                                                          \
    SIDE int aclshmem_team_translate_pe(aclshmem_team_t src_team, int rank,                    \
                                        aclshmem_team_t dst_team) {                            \
        return cosim::ask<int>("shmem.team_translate_pe", {src_team, rank, dst_team});         \
    }                                                                                          \
    SIDE void aclshmem_barrier(aclshmem_team_t team) { cosim::tell("shmem.barrier", {team}); } \
    SIDE void aclshmem_barrier_all() { cosim::tell("shmem.barrier_all"); }

COSIM_TEAM_CALLS(COSIM_HOST)

COSIM_HOST void aclshmem_sync(aclshmem_team_t team) { cosim::tell("shmem.sync", {team}); }
COSIM_HOST void aclshmem_sync_all() { cosim::tell("shmem.sync_all"); }

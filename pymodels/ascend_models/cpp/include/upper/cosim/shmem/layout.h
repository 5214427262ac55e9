// Tells ascend_models/cpp/shmem_state.py where each field of SHMEM's records lies, so that it can
// fill them by name. The records' types come first, ours or a checkout's.
#pragma once

#include "cosim/call.h"

#define COSIM_FIELD(RECORD, FIELD)                                           \
    cosim::tell("shmem_state.describe_field",                                \
                {cosim::text(#RECORD), sizeof(RECORD), cosim::text(#FIELD),  \
                 offsetof(RECORD, FIELD), sizeof(((RECORD*)nullptr)->FIELD), \
                 sizeof(std::remove_extent_t<decltype(((RECORD*)nullptr)->FIELD)>)})

#define COSIM_STAGING(NAME)                                                 \
    COSIM_FIELD(State, NAME.aclshmem_ub), COSIM_FIELD(State, NAME.ub_size), \
        COSIM_FIELD(State, NAME.sync_id)

namespace cosim::shmem {

COSIM_BOTH void describe_state() {
    if (ask<bool>("shmem_state.is_described")) {
        return;
    }
    using State = aclshmem_device_host_state_t;
    COSIM_FIELD(State, mype), COSIM_FIELD(State, npes);
    COSIM_FIELD(State, heap_base), COSIM_FIELD(State, heap_size);
    COSIM_FIELD(State, p2p_device_heap_base), COSIM_FIELD(State, topo_list);
    COSIM_FIELD(State, team_pools), COSIM_FIELD(State, profs);
    COSIM_FIELD(State, is_aclshmem_initialized), COSIM_FIELD(State, is_aclshmem_created);
    COSIM_STAGING(mte_config), COSIM_STAGING(udma_config);
    COSIM_STAGING(sdma_config), COSIM_STAGING(rdma_config);

    using Team = aclshmemx_team_t;
    COSIM_FIELD(Team, mype), COSIM_FIELD(Team, team_idx), COSIM_FIELD(Team, pe_mapping);
    COSIM_FIELD(Team, start), COSIM_FIELD(Team, stride), COSIM_FIELD(Team, size);
}

}  // namespace cosim::shmem

#undef COSIM_STAGING

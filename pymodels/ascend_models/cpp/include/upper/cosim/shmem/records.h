// The records of the library's state, which a checkout lays out in its own way.
#pragma once

#include "cosim/shmem/types.h"

// `pe_mapping` has the world PE of each rank, and then the rank of each world PE.
struct aclshmemx_team_t {
    int mype, start, stride, size, team_idx;
    int32_t pe_mapping[2 * ACLSHMEM_MAX_PES];
};

struct aclshmem_ub_config_t {
    int64_t aclshmem_ub;
    uint32_t ub_size, sync_id;
};

// The part of the vendor's state that does not belong to the insides of its barriers or engines.
struct aclshmem_device_host_state_t {
    int mype, npes;
    void* heap_base;
    size_t heap_size;
    void** p2p_device_heap_base;
    aclshmem_prof_pe_t* profs;
    bool is_aclshmem_initialized, is_aclshmem_created;
    aclshmem_ub_config_t mte_config, udma_config, sdma_config, rdma_config;
    uint8_t topo_list[ACLSHMEM_MAX_PES];
    aclshmemx_team_t* team_pools[ACLSHMEM_MAX_TEAMS];
};

struct aclshmem_host_state_t {
    aclrtStream default_stream;
    int8_t default_event_id;
    uint32_t default_block_num;
};

#pragma once

#include "cosim/shmem/types.h"

#define SYNC_ARRAY_SIZE 128
#define SYNC_COUNTER_SIZE 64
#define ACLSHMEM_CORE_SYNC_POOL_SIZE 64
#define ACLSHMEM_CORE_SYNC_COUNTER_SIZE 64

struct aclshmemx_team_t {
    int16_t pe_mapping[16];
    int64_t team_idx, size, stride, start, mype;
};

struct aclshmem_ub_config_t {
    uint32_t sync_id, ub_size, aclshmem_ub;
};

struct aclshmem_device_host_state_t {
    aclshmemx_team_t* team_pools[4];
    uint16_t topo_list[8];
    uint64_t qp_info, sync_counter, sync_pool, core_sync_counter, core_sync_pool, heap_size;
    void** p2p_device_heap_base;
    char* heap_base;
    aclshmem_prof_pe_t* profs;
    aclshmem_ub_config_t rdma_config, sdma_config, udma_config, mte_config;
    bool is_aclshmem_created, is_aclshmem_initialized;
    int8_t npes, mype;
};

struct aclshmem_host_state_t {
    uint32_t default_block_num;
    aclrtStream default_stream;
};

// The host library's own variables, and its barrier, which SHMEM's examples and tests use.
#pragma once

#include "acl/acl.h"
#include "cosim/shmem/layout.h"

// A checkout's own headers only declare these three.
[[gnu::used]] inline int32_t aclshmemi_control_barrier_all() {
    return cosim::succeed("shmem.control_barrier_all");
}
inline aclshmem_device_host_state_t g_state;
inline aclshmem_host_state_t g_state_host;

namespace cosim::shmem {

extern void (*refresh_host_state)();

inline void fetch_host_state() {
    if (!ask<bool>("shmem_calls.is_initialised")) {
        g_state.is_aclshmem_initialized = false;
        g_state_host.default_stream = nullptr;
        return;
    }
    describe_state();
    ask_into(&g_state, sizeof g_state, "shmem_state.host_record");
    // Of its tables, this one is in the host's own memory.
    static void* heaps[ACLSHMEM_MAX_PES];
    ask_into(heaps, g_state.npes * sizeof *heaps, "shmem_state.heap_bases");
    g_state.p2p_device_heap_base = heaps;
    g_state_host.default_stream = ask<aclrtStream>("shmem.get_default_stream");
    g_state_host.default_block_num = 1;
}

inline const bool is_watched = (refresh_host_state = fetch_host_state);

}  // namespace cosim::shmem

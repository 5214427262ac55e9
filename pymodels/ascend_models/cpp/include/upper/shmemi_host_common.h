// The two parts of the host library's insides that SHMEM's own examples and tests use.
#pragma once

#include "shmem.h"

inline int32_t aclshmemi_control_barrier_all() {
    return cosim::succeed("shmem.control_barrier_all");
}

namespace cosim::shmem {

struct OwnStream {
    operator aclrtStream() const { return ask<aclrtStream>("shmem.get_default_stream"); }
};

}  // namespace cosim::shmem

struct aclshmem_host_state_t {
    cosim::shmem::OwnStream default_stream;
};
inline aclshmem_host_state_t g_state_host;
